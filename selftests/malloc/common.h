/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests of libmark-malloc share. */
#ifndef SELFTESTS_MALLOC_COMMON_H
#define SELFTESTS_MALLOC_COMMON_H

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>

#include <mark.h>

#include "heap/heap.h"
#include "kselftest_harness.h"
#include "pool/default.h"
#include "seeded.h"

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

static inline struct heap *default_heap(void)
{
	return (struct heap *)mark_heap_of(mark_default_target());
}

static inline bool in_pool(const void *block)
{
	return mark_heap_contains(&default_heap()->handle, block);
}

static inline struct mark_pool_stats default_stats(void)
{
	struct mark_pool_stats stats;

	mark_pool_stats(mark_default_pool(), &stats);
	return stats;
}

/* Enough calls to put this thread on its fast path. */
static inline void warm_up(void)
{
	for (int i = 0; i < 32; i++)
		free(malloc(40));
}

static inline bool exits_well(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && !status;
}

#endif /* SELFTESTS_MALLOC_COMMON_H */
