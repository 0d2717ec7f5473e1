// SPDX-License-Identifier: MIT
/* A heap as any pool: its seals, its statistics and its table of operations. */
#include "heap/heap.h"

#include <errno.h>

#include "core/error.h"
#include "heap/routing.h"
#include "pool/annotate.h"

static void *pool_alloc(struct mark_pool *pool, size_t bytes, size_t align)
{
	return mark_heap_alloc_aligned_slow((struct mark_heap *)pool, bytes,
					    align);
}

static void pool_free(struct mark_pool *pool, void *block,
		      size_t bytes __attribute__((unused)))
{
	heap_free((struct heap *)pool, block);
}

static void set_seals(struct heap *heap, unsigned int seals)
{
	MARK_WRITE(heap->seals, seals);
	if (heap->front)
		heap->front->refresh(heap);
}

void mark_heap_close_caches(struct mark_pool *pool)
{
	struct heap *heap = heap_of(pool);

	if (!heap || !heap->front)
		return;
	heap_lock(heap);
	heap->diverted = true;
	heap->front->refresh(heap);
	heap_unlock(heap);
}

static int apply_seals(struct heap *heap, unsigned int seals)
{
	unsigned int old = heap->seals;
	int error;

	/* First, as the caches are among the contents. */
	set_seals(heap, old | seals | MARK_SEAL_ALLOC);
	error = mark_region_seal(&heap->region, heap->seals, NULL, 0);
	if (error)
		set_seals(heap, old);
	else if (!heap->shared)
		mark_heap_choose_paths(heap);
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
	heap_lock(heap);
	error = apply_seals(heap, seals);
	heap_unlock(heap);
	pthread_setcancelstate(state, NULL);
	return error;
}

static void read_stats(struct heap *heap, struct mark_pool_stats *stats)
{
	const struct slim *slim = &heap->slim;
	size_t extra = CELL + (heap->annotating ? MARK_REDZONE : 0);

	stats->size = heap->region.size;
	stats->used = heap->used;
	stats->overhead =
		stats->size - (slim->end - slim->first) * CELL + heap->overhead;
	stats->largest_free = mark_slim_largest(slim);
	stats->peak = heap->peak;
	stats->seals = heap->seals;
	if (heap->front)
		heap->front->stats(heap, stats);
	stats->free = stats->size - stats->overhead - stats->used;
	if (heap->seals || stats->largest_free < extra)
		stats->largest_free = 0;
	else
		stats->largest_free -= extra;
}

static void pool_stats(struct mark_pool *pool, struct mark_pool_stats *stats)
{
	struct heap *heap = (struct heap *)pool;

	mark_annotate_enter();
	/* A request that found no room would do so, and might then succeed. */
	if (heap->front)
		heap->front->flush(heap);
	heap_lock(heap);
	read_stats(heap, stats);
	stats->guarantees = mark_region_guarantees(&heap->region);
	heap_unlock(heap);
	mark_annotate_leave();
	stats->failures = MARK_READ(heap->failures);
}

const struct mark_pool_ops mark_heap_ops = {
	.alloc = pool_alloc,
	.free = pool_free,
	.seal = pool_seal,
	.stats = pool_stats,
	.check = mark_heap_check,
	.destroy = mark_heap_destroy,
};
