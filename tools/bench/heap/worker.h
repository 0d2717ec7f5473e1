/* SPDX-License-Identifier: MIT */
/* The jobs of a worker: each call of one is a repeat, and returns its figure. */
#ifndef BENCH_HEAP_WORKER_H
#define BENCH_HEAP_WORKER_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/* How many calls the job "each-call" times; it prints a figure for each. */
#define TIMED_CALLS 8192

struct subject;

/* A figure is NAN where the subject cannot do the job. */
double time_two_threads(struct subject *subject);
double time_handover(struct subject *subject);
double time_short_threads(struct subject *subject);
double time_containers(void);

void make_counted_calls(struct subject *subject, size_t pool_bytes);

MARK_END_DECLS

#endif /* BENCH_HEAP_WORKER_H */
