/* SPDX-License-Identifier: GPL-2.0-only */
/* What the heaps' tests share. */
#ifndef SELFTESTS_HEAPS_H
#define SELFTESTS_HEAPS_H

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include <mark.h>

#include "kselftest_harness.h"
#include "seeded.h"

#define KiB ((size_t)1 << 10)
#define MiB ((size_t)1 << 20)

#define VARIANT(name, value)            \
	FIXTURE_VARIANT_ADD(heap, name) \
	{                               \
		.flags = (value)        \
	}

/* Each test of this fixture runs once for each kind of heap. */
FIXTURE(heap)
{
	struct mark_heap *heap;
};

FIXTURE_VARIANT(heap)
{
	unsigned int flags;
};

VARIANT(slim, 0);
VARIANT(fat, MARK_HEAP_FAT);
#ifndef SHARED_HEAPS_ONLY
VARIANT(slim_local, MARK_POOL_LOCAL);
VARIANT(fat_local, MARK_HEAP_FAT | MARK_POOL_LOCAL);
#endif

static inline void *do_nothing(void *unused)
{
	return unused;
}

/* A shared slim heap takes no lock until the process has had a second thread. */
static inline void become_threaded(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL) ||
	    pthread_join(thread, NULL))
		abort();
}

FIXTURE_SETUP(heap)
{
	if (!(variant->flags & MARK_POOL_LOCAL))
		become_threaded();
	self->heap = mark_heap_create("test", 2 * MiB, variant->flags);
	ASSERT_NE(NULL, self->heap) TH_LOG("%s", mark_last_error());
}

FIXTURE_TEARDOWN(heap)
{
	mark_pool_destroy(self->heap);
}

#define ASSERT_SOUND(heap) \
	ASSERT_EQ(0, mark_pool_check(heap)) TH_LOG("%s", mark_last_error())

#define IS_FAT (variant->flags & MARK_HEAP_FAT)

static inline struct mark_pool_stats stats_of(struct mark_heap *heap)
{
	struct mark_pool_stats stats;

	mark_pool_stats(heap, &stats);
	return stats;
}

/* A heap of the kind in @flags that grows, as the default pool does. */
static inline struct mark_heap *growing_heap(unsigned int flags)
{
	const struct mark_pool_kind *kind =
		flags & MARK_HEAP_FAT ? &mark_kind_fat : &mark_kind_slim;

	return (struct mark_heap *)kind->create(NULL, 0);
}

/* A request that cannot be met, and on its way empties this thread's cache. */
static inline void empty_caches(struct mark_heap *heap)
{
	struct mark_pool_stats stats = stats_of(heap);

	mark_heap_free(heap,
		       mark_heap_alloc(heap, stats.size - stats.overhead - 16));
}

/* Enough calls for this thread to have its cache. */
static inline void warm_up(struct mark_heap *heap)
{
	for (int i = 0; i < 32; i++)
		mark_heap_free(heap, mark_heap_alloc(heap, 40));
}

static inline bool is_filled(const void *block, int byte, size_t bytes)
{
	const unsigned char *p = block;

	return !bytes || (*p == (byte & 0xff) && !memcmp(p, p + 1, bytes - 1));
}

#endif /* SELFTESTS_HEAPS_H */
