/* SPDX-License-Identifier: MIT */
/* Chooses, among a thread's sleeps, the place that sets its pace. */
#ifndef MARKCTL_CYCLES_ELECTION_H
#define MARKCTL_CYCLES_ELECTION_H

#include "cycles/lap.h"

/* A sleep that could be a loop's own wait, as it is for no lock. */
struct rest {
	struct markpool_activity who;
	uint32_t stack;
	uint64_t sleep_ns;
	uint64_t start_ns; /* when it was due to end */
	uint64_t run_ns; /* when it did */
	bool uninterruptible;
	bool marked; /* it is in mark_period_wait(), so it needs no votes */
	bool killed; /* no cycle came after it */
};

static inline uint64_t rest_ns(const struct rest *rest)
{
	return rest->start_ns - MIN(rest->sleep_ns, rest->start_ns);
}

/* The first of @rests that is at the loop's wait, or NULL if they show no loop. */
const struct rest *election_hold(const GArray *rests);

#endif /* MARKCTL_CYCLES_ELECTION_H */
