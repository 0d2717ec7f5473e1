/* SPDX-License-Identifier: MIT */
/*
 * The flight recorder's reader: it turns the entries of two rings into loops, in
 * fixed memory, while the run lasts.
 *
 * The module's ring says what the scheduler did. The preload's has the calls of
 * scopes; without the module, it also has libc's waits, written as the module would.
 */
#ifndef MARKCTL_CYCLES_CYCLES_H
#define MARKCTL_CYCLES_CYCLES_H

#include "cycles/ledger.h"

struct cycles_rings {
	const struct markpool_ring *module; /* either may be NULL */
	const struct markpool_ring *preload;
	uint32_t entries; /* of each */
};

/* A real-time thread in which no cycle was found; or several, with one name. */
struct cycleless {
	const char *name;
	uint64_t deadline_ns;
	uint64_t longest_ns; /* for how long it went without a sleep */
};

/* What the loops leave out. */
struct cycles_gaps {
	uint64_t lost; /* entries */
	struct ledger_gaps unjudged;
	GArray *cycleless;
};

struct cycles;

/* The names in its loops are texts of @run. */
struct cycles *cycles_new(struct run *run, struct cycles_host *host,
			  struct cycles_rings rings);
void cycles_free(struct cycles *cycles);

/* Reads what is new. Returns whether that was enough to call again soon. */
bool cycles_read(struct cycles *cycles, uint64_t now);

/* Grows whenever an overrun has a new cause. */
uint64_t cycles_progress(const struct cycles *cycles);

/*
 * Reads the rest, and moves the loops to @loops. Their stacks are numbers of the
 * catalog's. The result lasts as long as @cycles.
 */
const struct cycles_gaps *cycles_finish(struct cycles *cycles,
					GPtrArray *loops);

/*
 * Whether a real-time thread can have run unseen. Without the module, one does that
 * never waits through libc. @tid and @name are as for roster_has().
 */
bool cycles_overlooked(const struct cycles *cycles, uint32_t tid,
		       const char *name);

const struct catalog *cycles_catalog(const struct cycles *cycles);

#endif /* MARKCTL_CYCLES_CYCLES_H */
