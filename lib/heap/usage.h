/* SPDX-License-Identifier: MIT */
/* What the process seal asks of the default pool, if that is a heap. */
#ifndef MARK_HEAP_USAGE_H
#define MARK_HEAP_USAGE_H

#include <mark/pool.h>

/**
 * struct mark_usage - A heap's counters; each can be read at any time
 * @size: Bytes in the heap.
 * @peak: The most bytes that were in use at once.
 * @suggested: A size of heap that would have served every request so far.
 */
struct mark_usage {
	uint64_t size;
	uint64_t peak;
	uint64_t suggested;
};

/* Weak, so that a static link with no heap gains none by asking. */
#pragma weak mark_heap_publish_pool
#pragma weak mark_heap_settle_pool
bool mark_heap_publish_pool(struct mark_pool *pool, struct mark_usage *usage);
bool mark_heap_settle_pool(struct mark_pool *pool, size_t headroom);

/*
 * Keeps the counters in @usage from now on: in shared memory they outlive the
 * process. The child of a fork goes back to counters of its own. Returns false
 * unless @pool is a shared heap.
 */
static inline bool mark_heap_publish(struct mark_pool *pool,
				     struct mark_usage *usage)
{
	return mark_heap_publish_pool && mark_heap_publish_pool(pool, usage);
}

/*
 * Comes before memory is pinned. A growing heap gains @headroom spare bytes if
 * it can, and gives no more pages back. Returns false unless @pool is a heap.
 */
static inline bool mark_heap_settle(struct mark_pool *pool, size_t headroom)
{
	return mark_heap_settle_pool && mark_heap_settle_pool(pool, headroom);
}

#endif /* MARK_HEAP_USAGE_H */
