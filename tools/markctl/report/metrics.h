/* SPDX-License-Identifier: MIT */
/* Metrics in Prometheus's text format, added up under a bounded set of labels. */
#ifndef MARKCTL_REPORT_METRICS_H
#define MARKCTL_REPORT_METRICS_H

#include <stdio.h>

#include "model.h"

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

/* A process, as its metrics are labelled. Those with the same labels add up. */
struct origin {
	const char *program;
	const char *unit; /* the systemd service, or NULL */
	bool alive; /* if not, it adds to the counters alone */
};

/* The findings, heap and loops of @process, which is one of @run's. */
void metrics_add_checked(struct metrics *metrics, const struct origin *origin,
			 const struct run *run, const struct process *process);

/* The pools of @process, and the faults that the module counted after its seal. */
void metrics_add_module(struct metrics *metrics, const struct origin *origin,
			const struct process *process, uint64_t late_faults);

/* With no timestamps, which node_exporter's textfile collector would refuse. */
void metrics_print(const struct metrics *metrics, FILE *out);

#endif /* MARKCTL_REPORT_METRICS_H */
