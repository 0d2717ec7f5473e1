/* SPDX-License-Identifier: MIT */
/*
 * Finds where a loop's last cycle ended. No sleep at the loop's wait shows that, and
 * the thread goes straight on to whatever follows the loop.
 */
#ifndef MARKCTL_CYCLES_TAIL_H
#define MARKCTL_CYCLES_TAIL_H

#include "cycles/lap.h"

/* A thread's latest call of a wait at one place, whether it slept or not. */
struct pass {
	uint32_t site;
	uint32_t depth; /* how many outer frames the site is of; 0 for all */
	uint64_t ns;
};

/* Adds @fresh to an array of them, which stays short. */
void passes_add(GArray *passes, struct pass fresh);

/* When the thread last called the wait with @site and @stack, or 0. */
uint64_t passes_latest(const GArray *passes, uint32_t site,
		       const struct raw_stack *stack);

/* The last cycle ended between these two times. */
struct tail {
	uint64_t inside_ns; /* when the thread was last seen in the loop */
	uint64_t outside_ns; /* when it was first known to have left */
};

/* Narrows @tail by the stacks that the thread @tid had, whose loop waits at @wait. */
void tail_narrow(struct tail *tail, const struct pacing *pacing, uint32_t tid,
		 const struct raw_stack *wait);

#endif /* MARKCTL_CYCLES_TAIL_H */
