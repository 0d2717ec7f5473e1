/* SPDX-License-Identifier: MIT */
/* Adds up a timeline and its samples, by kind. */
#ifndef MARKCTL_CYCLES_PARTS_H
#define MARKCTL_CYCLES_PARTS_H

#include "cycles/catalog.h"

/* Appends to @parts the sums of @timeline, as struct cycle has them. */
void parts_add_up(GArray *parts, const GArray *timeline);

/*
 * The index of the part that made a cycle so long, if its loop's cycles usually
 * compute for @usual_ns.
 */
uint32_t parts_lead(const GArray *parts, uint64_t usual_ns);

/* Gives each part that is computing the stack at which it was sampled most. */
void parts_place(GArray *parts, const struct history *history,
		 struct catalog *catalog, uint64_t from, uint64_t to);

/* Counts in @spots the samples of thread @tid from @from to @to. */
void hot_spots_add(GArray *spots, const struct history *history,
		   struct catalog *catalog, uint32_t tid, uint64_t from,
		   uint64_t to, enum catalog_room room);

/* Puts the stacks with most samples first. No more may then be added. */
void hot_spots_rank(GArray *spots);

#endif /* MARKCTL_CYCLES_PARTS_H */
