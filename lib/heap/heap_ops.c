// SPDX-License-Identifier: MIT
/* A heap as any pool: its seals, its statistics and its table of operations. */

/* Only fat heaps get the operations that look for this thread's cache. */
#define MARK_AVOID_TLS 0

#include "heap/heap.h"

#include <errno.h>

#include "core/error.h"
#include "heap/heap_list.h"
#include "pool/annotate.h"

struct mark_heap *mark_heap_of(struct mark_pool *pool)
{
	const bool is_heap = pool->ops == &mark_heap_ops ||
			     pool->ops == &mark_uncached_heap_ops;

	return is_heap ? (struct mark_heap *)pool : NULL;
}

bool mark_heap_publish_pool(struct mark_pool *pool, struct mark_usage *usage)
{
	struct heap *heap = (struct heap *)mark_heap_of(pool);

	if (!heap || !heap->shared)
		return false;
	heap->kind->publish(heap, usage);
	return true;
}

void mark_heap_close_caches(struct mark_pool *pool)
{
	struct heap *heap = (struct heap *)mark_heap_of(pool);

	if (!heap)
		return;
	heap->kind->lock(heap);
	heap->diverted = true;
	heap->kind->refresh(heap);
	heap->kind->unlock(heap);
}

void mark_heap_defer_frees(struct mark_pool *pool)
{
	struct heap *heap = (struct heap *)mark_heap_of(pool);

	if (heap && !heap->annotating)
		heap->defers_frees = true;
}

static void *pool_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	return mark_heap_alloc_aligned((struct mark_heap *)pool, bytes, align);
}

static void pool_free(struct mark_pool *pool, void *block, size_t bytes)
{
	mark_heap_free((struct mark_heap *)pool, block);
}

static void *uncached_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	struct mark_heap *heap = (struct mark_heap *)pool;

	if (align <= MARK_ALIGN && mark_is_alignment(align))
		return heap->alloc_slow(heap, bytes);
	return mark_heap_alloc_aligned_slow(heap, bytes, align);
}

static void uncached_free(struct mark_pool *pool, void *block, size_t bytes)
{
	struct mark_heap *heap = (struct mark_heap *)pool;

	heap->free_slow(heap, block);
}

static void set_seals(struct heap *heap, unsigned int seals)
{
	heap->seals = seals;
	heap->kind->refresh(heap);
}

static int apply_seals(struct heap *heap, unsigned int seals)
{
	unsigned int old = heap->seals;
	int error;

	/* First, as a fast path would write to the block that it frees. */
	set_seals(heap, old | seals | MARK_SEAL_ALLOC);
	error = mark_region_seal(&heap->region, heap->seals, NULL, 0);
	if (error)
		set_seals(heap, old);
	return error;
}

static int pool_seal(struct mark_pool *pool, unsigned int seals)
{
	struct heap *heap = (struct heap *)pool;
	int error, state;

	if (!seals || seals & ~(MARK_SEAL_ALLOC | MARK_SEAL_WRITE))
		return mark_fail(
			EINVAL,
			"a heap's seals are MARK_SEAL_ALLOC and MARK_SEAL_WRITE, not %#x",
			seals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	heap->kind->lock(heap);
	error = apply_seals(heap, seals);
	heap->kind->unlock(heap);
	pthread_setcancelstate(state, NULL);
	return error;
}

static void pool_stats(struct mark_pool *pool, struct mark_pool_stats *stats)
{
	struct heap *heap = (struct heap *)pool;
	size_t extra = heap->annotating ? MARK_REDZONE : 0;

	mark_annotate_enter();
	heap->kind->stats(heap, stats);
	mark_annotate_leave();
	stats->free = stats->size - stats->overhead - stats->used;
	stats->seals = heap->seals;
	stats->failures = heap->failures;
	stats->guarantees = mark_region_guarantees(&heap->region);
	if (stats->seals || stats->largest_free < extra)
		stats->largest_free = 0;
	else
		stats->largest_free -= extra;
}

static int pool_check(struct mark_pool *pool)
{
	struct heap *heap = (struct heap *)pool;
	int error;

	mark_annotate_enter();
	error = heap->kind->check(heap);
	mark_annotate_leave();
	return error;
}

static void pool_destroy(struct mark_pool *pool)
{
	struct heap *heap = (struct heap *)pool;

	if (heap->shared)
		mark_heaps_remove(heap);
	heap->kind->destroy(heap);
}

const struct mark_pool_ops mark_heap_ops = {
	.alloc = pool_alloc,
	.free = pool_free,
	.seal = pool_seal,
	.stats = pool_stats,
	.check = pool_check,
	.destroy = pool_destroy,
};

const struct mark_pool_ops mark_uncached_heap_ops = {
	.alloc = uncached_alloc,
	.free = uncached_free,
	.seal = pool_seal,
	.stats = pool_stats,
	.check = pool_check,
	.destroy = pool_destroy,
};
