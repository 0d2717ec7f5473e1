/* SPDX-License-Identifier: MIT */
/* Where a loop's overruns computed, beside where its usual cycle does. */
#ifndef MARKCTL_REPORT_HOT_SPOTS_H
#define MARKCTL_REPORT_HOT_SPOTS_H

#include "model.h"
#include "text.h"

enum side {
	SIDE_OVERRUNS,
	SIDE_USUAL,
	NR_SIDES
};

/* A function of the program's own, as called from one line. */
struct hot_row {
	uint32_t stack; /* the one with most samples */
	uint64_t heaviest; /* how many that has */
	double samples[NR_SIDES];
};

struct comparison {
	GArray *rows; /* those that matter most to either side; to be freed */
	double samples[NR_SIDES]; /* of all rows, listed or not */
};

struct comparison compare_hot_spots(const struct run *run,
				    const struct loop *loop,
				    const struct cycle *cycle);

/* "90%", or "-" if that side has no samples. */
struct short_text hot_share(const struct comparison *comparison,
			    const struct hot_row *row, enum side side);

/* "plan.cpp:12 in replan, from main.cpp:80 in loop", to be freed. */
char *hot_place(const struct run *run, uint32_t stack);

/* How many samples there were, and how to get more if that is few; to be freed. */
char *hot_remark(const struct run *run, const struct loop *loop,
		 const struct comparison *comparison);

#endif /* MARKCTL_REPORT_HOT_SPOTS_H */
