/* SPDX-License-Identifier: MIT */
/* Judges each cycle, and keeps for each loop its figures and its worst cycles. */
#ifndef MARKCTL_CYCLES_LEDGER_H
#define MARKCTL_CYCLES_LEDGER_H

#include "cycles/lap.h"

/* What could not be judged, though it had a deadline. */
struct ledger_gaps {
	uint64_t held_up; /* overruns in which the thread waited for markctl */
	uint64_t no_room; /* overruns of loops for which there was no room */
	const char *parked; /* a thread that either hung or had left its loop */
	uint64_t parked_ns; /* for how long it slept, or 0 if there is none */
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
