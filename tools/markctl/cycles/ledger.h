/* SPDX-License-Identifier: MIT */
/* Judges each cycle, and keeps for each loop its figures and its worst cycles. */
#ifndef MARKCTL_CYCLES_LEDGER_H
#define MARKCTL_CYCLES_LEDGER_H

#include "cycles/lap.h"

/* A cycle that may have been an overrun, or may have been the end of its loop. */
struct doubt {
	struct markpool_activity who; /* its signal may yet excuse it */
	const char *thread;
	uint64_t
		ns; /* the time that is in doubt, or 0 if there is no such cycle */
};

/* What could not be judged, though it had a deadline. */
struct ledger_gaps {
	uint64_t held_up; /* overruns in which the thread waited for markctl */
	uint64_t no_room; /* overruns of loops for which there was no room */
	struct doubt parked; /* its thread slept elsewhere until the end */
	struct doubt unseen; /* its thread ran, and no sample shows where */
};

struct ledger;

/* @history is where cycles are looked into, and is the module's if @by_module. */
struct ledger *ledger_new(struct cycles_host *host, struct catalog *catalog,
			  const struct history *history, bool by_module);
void ledger_free(struct ledger *ledger);

void ledger_add(struct ledger *ledger, const struct lap *lap);

/* Grows whenever an overrun is kept. */
uint64_t ledger_progress(const struct ledger *ledger);

/* Moves the loops to @loops. Their stacks are still the catalog's numbers. */
struct ledger_gaps ledger_close(struct ledger *ledger, GPtrArray *loops);

#endif /* MARKCTL_CYCLES_LEDGER_H */
