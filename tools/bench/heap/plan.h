/* SPDX-License-Identifier: MIT */
/* Plans: the calls that a workload makes, worked out before any is timed. */
#ifndef BENCH_HEAP_PLAN_H
#define BENCH_HEAP_PLAN_H

#include <mark/base.h>

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

enum call_kind {
	CALL_ALLOC,
	CALL_FREE,
	CALL_REALLOC
};

/* A recorded trace is a file of these. */
struct call {
	uint32_t kind : 2;
	uint32_t slot : 30;
	uint32_t bytes;
};

/* It starts and ends with every slot empty. */
struct plan {
	struct call *calls;
	size_t count;
	size_t slots;
	size_t peak_bytes;
};

/* A workload's plan, of about @length calls; or, by its name, a trace. */
struct plan plan_for(const char *workload, size_t length);

/* Zeroed memory that leaves the allocator under test as it was. */
void *map_memory(size_t bytes);

/* Seeded, with each magnitude as likely as the next. */
size_t log_uniform(size_t least, size_t most);

#endif /* BENCH_HEAP_PLAN_H */
