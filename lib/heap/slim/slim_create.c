// SPDX-License-Identifier: MIT
/* Making and destroying a slim heap, and its table of operations. */
#include "heap/slim/slim.h"

#include <errno.h>

#include "core/error.h"
#include "heap/heap_list.h"
#include "kernel/unused.h"
#include "pool/annotate.h"

#define FIRST_GROWTH (256 << 10)

static char *blocks_start(const struct slim *slim)
{
	return (char *)&slim->cells[slim->first - 1];
}

static size_t blocks_bytes(const struct slim *slim)
{
	return (slim->end - slim->first + 1) * CELL;
}

static bool contains(const struct heap *heap, const void *block)
{
	const struct slim *slim = &to_slim(heap)->slim;

	return (uintptr_t)block - (uintptr_t)slim->cells <
	       MARK_READ(slim->end) * CELL;
}

static void lock(struct heap *heap)
{
	slim_lock(to_slim(heap));
}

static void unlock(struct heap *heap)
{
	slim_unlock(to_slim(heap));
}

static void read_stats(struct heap *heap, struct mark_pool_stats *stats)
{
	struct slim_heap *self = to_slim(heap);
	const struct slim *slim = &self->slim;
	size_t largest;

	slim_lock(self);
	largest = mark_slim_largest(slim);
	stats->size = heap->region.size;
	stats->used = self->used;
	stats->overhead = stats->size - (slim->end - slim->first) * CELL;
	stats->largest_free = largest ? largest - CELL : 0;
	stats->peak = self->peak;
	slim_unlock(self);
}

static void destroy(struct heap *heap)
{
	const struct slim *slim = &to_slim(heap)->slim;

	if (heap->annotating)
		mark_annotate_destroy(heap, blocks_start(slim),
				      blocks_bytes(slim));
	mark_region_destroy(&heap->region);
}

static const struct heap_kind slim_kind = {
	.alloc = mark_slim_alloc,
	.alloc_zeroed = mark_slim_alloc_zeroed,
	.free = mark_slim_free,
	.capacity = mark_slim_capacity,
	.resize = mark_slim_resize_block,
	.widen = mark_slim_widen_block,
	.contains = contains,
	.discard = mark_slim_discard,
	.trim = mark_slim_trim,
	.settle = mark_slim_settle,
	.publish = mark_slim_publish,
	.lock = lock,
	.unlock = unlock,
	.refresh = mark_slim_choose_paths,
	.stats = read_stats,
	.check = mark_slim_check,
	.before_fork = mark_slim_before_fork,
	.in_parent = mark_slim_in_parent,
	.in_child = mark_slim_in_child,
	.destroy = destroy,
};

static char *align_line(char *address)
{
	return address + (-(uintptr_t)address & (HEAP_CACHE_LINE - 1));
}

/* A write seal covers whole pages, and must spare the header. */
static size_t header_pages(void)
{
	return mark_align_up(sizeof(struct slim_heap), mark_page_size());
}

static struct mark_range find_unused(const struct mark_region *region)
{
	const struct slim *slim =
		&((const struct slim_heap *)region->base)->slim;

	return (struct mark_range){
		(uintptr_t)&slim->cells[MARK_READ(slim->extent)],
		(uintptr_t)region->base + region->size
	};
}

/* Builds a heap in @region, or destroys @region and returns NULL. */
static struct mark_heap *build(struct mark_region *region, const char *name,
			       unsigned int flags)
{
	struct slim_heap *self = (struct slim_heap *)align_line(region->base);
	char *end = region->base + region->size;
	char *start =
		align_line((char *)self + (region->header ?: sizeof(*self)));
	struct heap *heap;

	if (start >= end)
		goto err_destroy_region;
	memset(self, 0, sizeof(*self));
	heap = &self->heap;
	mark_heap_init(heap, &slim_kind, region, name, flags);
	heap->handle.pool.ops = &mark_uncached_heap_ops;
	/* One of fixed size spends no byte to save a copy. */
	heap->generous = heap->growing;
	self->zeroed = region->epoch;
	self->own_usage.size = region->size;
	self->slim.usage = &self->own_usage;
	self->slim.name = heap->name;
	mark_slim_choose_paths(heap);
	if (!mark_slim_init(&self->slim, start, end - start,
			    heap->growing ? MARK_HEAP_MAX : region->size))
		goto err_destroy_region;
	if (heap->annotating)
		mark_annotate_create(heap, blocks_start(&self->slim),
				     blocks_bytes(&self->slim), region->epoch);
	if (heap->shared)
		mark_heaps_add(heap);
	mark_unused_track(&heap->region, find_unused);
	return &heap->handle;

err_destroy_region:
	mark_region_destroy(region);
	mark_heap_too_small(end - region->base);
	return NULL;
}

struct mark_heap *mark_slim_create(const char *name, size_t size,
				   unsigned int flags)
{
	struct mark_region region;

	if (mark_heap_check_request(size, flags) ||
	    (size <= header_pages() && mark_heap_too_small(size)) ||
	    mark_region_create(&region, name ?: "heap", size, header_pages(),
			       flags))
		return NULL;
	return build(&region, name, flags);
}

struct mark_heap *mark_slim_create_in(void *buffer, size_t size,
				      unsigned int flags)
{
	struct mark_region region;

	if (mark_heap_check_request(size, flags) ||
	    mark_region_borrow(&region, buffer, size, flags))
		return NULL;
	/* People start afresh by making a heap over the last one. */
	mark_heaps_forget(buffer, size);
	return build(&region, NULL, flags);
}

static int check_level(unsigned int flags)
{
	return flags & MARK_HEAP_FAT ?
		       mark_fail(EINVAL, "the fat heap needs MARK_SM=4") :
		       0;
}

struct mark_heap *mark_heap_create_slim(const char *name, size_t size,
					unsigned int flags)
{
	return check_level(flags) ? NULL : mark_slim_create(name, size, flags);
}

struct mark_heap *mark_heap_create_slim_in(void *buffer, size_t size,
					   unsigned int flags)
{
	return check_level(flags) ? NULL :
				    mark_slim_create_in(buffer, size, flags);
}

static struct mark_heap *create_growing(const char *name, bool freezable)
{
	struct mark_region region;

	if (mark_region_create_growing(&region, FIRST_GROWTH, header_pages()))
		return NULL;
	region.freezable = freezable;
	return build(&region, name, 0);
}

struct mark_heap *mark_heap_create_bypass(void)
{
	return create_growing("bypass", false);
}

static struct mark_pool *create_default(void *bottom, size_t size)
{
	if (bottom)
		return (struct mark_pool *)mark_slim_create_in(bottom, size, 0);
	return (struct mark_pool *)(size ? mark_slim_create("default", size,
							    0) :
					   create_growing("default", true));
}

const struct mark_pool_kind mark_kind_slim = { .create = create_default };
