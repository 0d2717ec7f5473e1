/* SPDX-License-Identifier: MIT */
/* Works out from a history what a thread was doing, moment by moment. */
#ifndef MARKCTL_CYCLES_TIMELINE_H
#define MARKCTL_CYCLES_TIMELINE_H

#include "cycles/lap.h"

/*
 * Appends to @spans what @lap's thread did, with no gap and no overlap. After each
 * wait for another thread comes what that one did meanwhile, a level deeper. Their
 * times are on CLOCK_MONOTONIC.
 */
void timeline_of_lap(GArray *spans, const struct history *history,
		     struct catalog *catalog, const struct lap *lap);

/* Appends what each CPU ran from @from to @to, as struct cycle has it. */
void timeline_of_cpus(GArray *spans, const struct history *history,
		      struct catalog *catalog, uint64_t from, uint64_t to);

#endif /* MARKCTL_CYCLES_TIMELINE_H */
