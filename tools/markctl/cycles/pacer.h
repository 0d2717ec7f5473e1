/* SPDX-License-Identifier: MIT */
/* Finds one real-time thread's cycles, from where it sleeps. */
#ifndef MARKCTL_CYCLES_PACER_H
#define MARKCTL_CYCLES_PACER_H

#include "cycles/ledger.h"

struct pacer;

struct pacer *pacer_new(const struct pacing *pacing);
void pacer_free(struct pacer *pacer);

/* Each takes an entry about the thread: for a sleep, by its position. */
void pacer_sleep(struct pacer *pacer, uint64_t position);
void pacer_sample(struct pacer *pacer, const struct markpool_entry *entry);
void pacer_wake(struct pacer *pacer, const struct markpool_entry *entry);

/* The thread gets a CPU at @ns. */
void pacer_run(struct pacer *pacer, uint64_t ns);

/* It calls a wait at @ns. @site is the hash of the outer @depth frames of its stack. */
void pacer_pass(struct pacer *pacer, uint32_t site, uint32_t depth,
		uint64_t ns);

/* Who it was when it was last seen. */
const struct markpool_activity *pacer_thread(const struct pacer *pacer);

/* Entries have been lost, so the cycle that is under way cannot be timed. */
void pacer_interrupt(struct pacer *pacer);

/*
 * Takes the thread to have gone on as it was last seen until @ns, or with 0 until
 * the host's exit_time().
 */
void pacer_run_on(struct pacer *pacer, uint64_t ns);

/*
 * The thread is no longer real-time code as of @ns, and was @killed or not. Returns
 * false if it was checked and had no loop to speak of. @longest_ns receives for how long it
 * went without a sleep.
 */
bool pacer_end(struct pacer *pacer, uint64_t ns, bool killed,
	       uint64_t *longest_ns);

#endif /* MARKCTL_CYCLES_PACER_H */
