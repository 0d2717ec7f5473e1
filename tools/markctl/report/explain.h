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
	enum cause cause; /* of the loop's own thread */
};

struct explanation explain(const struct run *run, const struct cycle *cycle);

/* Prints the sentence, with no newline. */
void print_explanation(const struct printer *printer,
		       const struct cycle *cycle);

/* The sentence, to be freed. */
char *cycle_summary(const struct run *run, const struct cycle *cycle);

#endif /* MARKCTL_REPORT_EXPLAIN_H */
