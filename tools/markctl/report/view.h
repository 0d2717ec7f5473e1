/* SPDX-License-Identifier: MIT */
/* One event of a run as a call tree of functions, laid out for a single pass. */
#ifndef MARKCTL_REPORT_VIEW_H
#define MARKCTL_REPORT_VIEW_H

#include "symbols/frame.h"

struct function {
	char *name;
	const char *object; /* NULL for a heading, such as "[warm-up]" */
	enum owner owner;
};

/* Weights are sums of sample_weight(). */
struct view_node {
	uint32_t function;
	uint32_t depth; /* 0 for an outermost frame */
	uint64_t self;
	uint64_t total;
};

/*
 * Stacks are headed by their process's name where several have the event, and
 * by their phase unless it is PHASE_CHECKED.
 */
struct view {
	GArray *functions; /* of struct function, in the order of their names */
	GArray *nodes; /* of struct view_node: depth first, siblings by name */
	uint32_t levels; /* the greatest depth, plus one */
	uint64_t total;
};

struct view *view_new(const struct run *run, enum event event);
void view_free(struct view *view);

static inline double view_percent(const struct view *view, uint64_t weight)
{
	return view->total ? 100.0 * (double)weight / (double)view->total : 0;
}

static inline const struct function *view_function(const struct view *view,
						   uint32_t function)
{
	return &g_array_index(view->functions, struct function, function);
}

#endif /* MARKCTL_REPORT_VIEW_H */
