/* SPDX-License-Identifier: MIT */
/* A view, flattened: each function's own and total weight, and its callers. */
#ifndef MARKCTL_REPORT_HISTOGRAM_H
#define MARKCTL_REPORT_HISTOGRAM_H

#include <stdio.h>

#include "report/view.h"

/* In totals and in callers, a stack counts once however often it recurses. */
struct caller {
	const struct function *function;
	uint64_t total;
};

struct row {
	const struct function *function;
	uint64_t self;
	uint64_t total;
	GArray *callers; /* of struct caller, heaviest first */
};

/* Of struct row, by own weight and then by total. It refers to @view. */
GArray *histogram_new(const struct view *view);

/* Prints the @rows hottest functions of @run, each with up to @callers callers. */
void histogram_print(const struct run *run, FILE *out, unsigned int rows,
		     unsigned int callers);

#endif /* MARKCTL_REPORT_HISTOGRAM_H */
