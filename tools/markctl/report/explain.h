/* SPDX-License-Identifier: MIT */
/* Why a cycle took so long, and the usual cure, in the words of every format. */
#ifndef MARKCTL_REPORT_EXPLAIN_H
#define MARKCTL_REPORT_EXPLAIN_H

#include "report/words.h"

/* One sentence, in three pieces: "TITLE: STORY; CURE." */
struct explanation {
	const char *title; /* "Priority inversion" */
	char *story; /* to be freed */
	const char *cure; /* NULL if the cycle is no overrun */
};

struct explanation explain(const struct run *run, const struct cycle *cycle);

const char *cycle_title(const struct cycle *cycle);

/* The part of depth 0 that is or holds its lead; NULL if it has no parts. */
const struct span *chief_part(const struct cycle *cycle);

static inline bool overran_by_computing(const struct cycle *cycle)
{
	return cycle->overruns && cycle->parts->len &&
	       chief_part(cycle)->cause == CAUSE_COMPUTING;
}

/* Prints the sentence, with no newline. */
void print_explanation(const struct printer *printer,
		       const struct cycle *cycle);

/* The sentence, to be freed. */
char *cycle_summary(const struct run *run, const struct cycle *cycle);

#endif /* MARKCTL_REPORT_EXPLAIN_H */
