/* SPDX-License-Identifier: MIT */
/* A run's events, grouped by the source lines of their call stacks. */
#ifndef MARKCTL_REPORT_SITES_H
#define MARKCTL_REPORT_SITES_H

#include "model.h"

struct site {
	const struct process *process;
	guint other_processes; /* that have it too, with BY_OWN_STACK */
	enum event event;
	const char *callee; /* what the own frames call, with BY_OWN_STACK */
	/* The sum of its samples, with the earliest time. */
	struct sample sum;
	uint64_t heaviest; /* the weight of the sample whose stack it has */
	/* Of struct sample: one for each thread that is known, by ascending id. */
	GArray *threads;
};

#define SITE_EVENTS (LATE_EVENTS | EVENT_BIT(EVENT_HELD))

enum grouping {
	BY_WHOLE_STACK,
	/* Of the frames that the program's own call, only the first counts. */
	BY_OWN_STACK,
};

/*
 * Of struct site, for the EVENT_BIT()s in @events. They are in the order of
 * their phases, and within one the worst is first.
 */
GArray *sites_new(const struct run *run, unsigned int events,
		  enum grouping grouping);

#endif /* MARKCTL_REPORT_SITES_H */
