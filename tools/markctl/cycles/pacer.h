/* SPDX-License-Identifier: MIT */
/* Finds one real-time thread's cycles, from where it sleeps. */
#ifndef MARKCTL_CYCLES_PACER_H
#define MARKCTL_CYCLES_PACER_H

#include "cycles/ledger.h"

/* What all pacers share. */
struct pacing {
	struct cycles_host *host;
	struct catalog *catalog;
	const struct history *history;
	struct ledger *ledger;
};

/* A thread that had no loop. */
struct loopless {
	struct markpool_task task;
	uint64_t longest_ns; /* for how long it went without a sleep */
};

struct pacer;

struct pacer *pacer_new(const struct pacing *pacing);
void pacer_free(struct pacer *pacer);

/* Each takes an entry about the thread: for a sleep, by its position. */
void pacer_sleep(struct pacer *pacer, uint64_t position);
void pacer_sample(struct pacer *pacer, const struct markpool_entry *entry);
void pacer_wake(struct pacer *pacer, const struct markpool_entry *entry);
void pacer_run(struct pacer *pacer, const struct markpool_entry *entry);

/* Entries have been lost, so the cycle that is under way cannot be timed. */
void pacer_interrupt(struct pacer *pacer);

/*
 * Without the module no sample shows that a thread runs. Unless it is in a wait, take
 * it to have run until @ns, or with 0 until its process began to exit.
 */
void pacer_run_on(struct pacer *pacer, uint64_t ns);

/*
 * The thread is no longer real-time code as of @ns, and was @killed or not. Returns
 * false, and fills in @loopless, if it was checked and never had a loop.
 */
bool pacer_end(struct pacer *pacer, uint64_t ns, bool killed,
	       struct loopless *loopless);

#endif /* MARKCTL_CYCLES_PACER_H */
