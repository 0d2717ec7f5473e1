// SPDX-License-Identifier: MIT
/* Making and destroying heaps. */
#include "heap/heap.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"
#include "pool/annotate.h"

#define HEAP_FLAGS (MARK_POOL_LOCAL | MARK_POOL_PINNED | MARK_HEAP_FAT)
#define FIRST_GROWTH (256 << 10)
#define CACHE_LINE 64

static char *align_line(char *address)
{
	return address + (-(uintptr_t)address & (CACHE_LINE - 1));
}

static size_t header_bytes(const struct heap_front *front, unsigned int flags)
{
	return front ? front->header_bytes(flags) : sizeof(struct heap);
}

/* A write seal covers whole pages, and must spare the header. */
static size_t header_pages(const struct heap_front *front, unsigned int flags)
{
	return mark_align_up(header_bytes(front, flags), mark_page_size());
}

static int too_small(size_t size)
{
	return mark_fail(
		EINVAL,
		"a heap of %zu bytes has no room beside its own records", size);
}

static int check_request(const struct heap_front *front, size_t size,
			 unsigned int flags)
{
	if (flags & ~HEAP_FLAGS)
		return mark_fail(EINVAL, "unknown heap flags %#x",
				 flags & ~HEAP_FLAGS);
	if (flags & MARK_HEAP_FAT && !front)
		return mark_fail(EINVAL, "the fat heap needs MARK_SM=4");
	if (size > MARK_HEAP_MAX)
		return mark_fail(
			ENOMEM, "a heap of %zu bytes is above the limit of %zu",
			size, MARK_HEAP_MAX);
	return size ? 0 : too_small(size);
}

static char *blocks_start(const struct heap *heap)
{
	return (char *)&heap->slim.cells[heap->slim.first - 1];
}

static size_t blocks_bytes(const struct heap *heap)
{
	return (heap->slim.end - heap->slim.first + 1) * CELL;
}

static void release(struct heap *heap)
{
	if (heap->annotating)
		mark_annotate_destroy(heap, blocks_start(heap),
				      blocks_bytes(heap));
	mark_region_destroy(&heap->region);
}

static bool init_front(struct heap *heap)
{
	bool done;

	mark_annotate_enter();
	done = heap->front->init(heap);
	mark_annotate_leave();
	return done;
}

static void init_header(struct heap *heap, const char *name, unsigned int flags)
{
	snprintf(heap->name, sizeof(heap->name), "%s", name ?: "heap");
	heap->handle.pool.ops = &mark_heap_ops;
	heap->handle.pool.name = heap->name;
	heap->handle.cache = NO_CACHE;
	heap->shared = !(flags & MARK_POOL_LOCAL);
	heap->annotating = mark_annotating();
	heap->growing = !(heap->region.guarantees & MARK_GUARANTEE_BOUNDED);
	heap->zeroed = heap->region.epoch;
	heap->lazy = heap->growing && !heap->annotating;
	heap->own_usage.size = heap->region.size;
	heap->slim.usage = &heap->own_usage;
	heap->slim.name = heap->name;
	mark_heap_choose_paths(heap);
}

/* Builds a heap in @region, or destroys @region and returns NULL. */
static struct mark_heap *build(const struct heap_front *front,
			       struct mark_region *region, const char *name,
			       unsigned int flags)
{
	size_t header = header_bytes(front, flags);
	struct heap *heap = (struct heap *)align_line(region->base);
	char *end = region->base + region->size;
	char *start = align_line((char *)heap + (region->header ?: header));

	if (start >= end)
		goto err_destroy_region;
	memset(heap, 0, header);
	heap->front = front;
	heap->region = *region;
	init_header(heap, name, flags);
	if (!mark_slim_init(&heap->slim, start, end - start,
			    heap->growing ? MARK_HEAP_MAX : region->size))
		goto err_destroy_region;
	if (heap->annotating)
		mark_annotate_create(heap, blocks_start(heap),
				     blocks_bytes(heap), region->epoch);
	if (front && !init_front(heap)) {
		release(heap);
		goto err;
	}
	if (heap->shared)
		mark_heaps_add(heap);
	return &heap->handle;

err_destroy_region:
	mark_region_destroy(region);
err:
	too_small(end - region->base);
	return NULL;
}

struct mark_heap *mark_heap_make(const struct heap_front *front,
				 const char *name, size_t size,
				 unsigned int flags)
{
	size_t header = header_pages(front, flags);
	struct mark_region region;

	if (check_request(front, size, flags) ||
	    (size <= header && too_small(size)) ||
	    mark_region_create(&region, name ?: "heap", size, header, flags))
		return NULL;
	return build(front, &region, name, flags);
}

struct mark_heap *mark_heap_make_in(const struct heap_front *front,
				    void *buffer, size_t size,
				    unsigned int flags)
{
	struct mark_region region;

	if (check_request(front, size, flags) ||
	    mark_region_borrow(&region, buffer, size, flags))
		return NULL;
	/* People start afresh by making a heap over the last one. */
	mark_heaps_forget(buffer, size);
	return build(front, &region, NULL, flags);
}

struct mark_pool *mark_heap_make_default(const struct heap_front *front,
					 void *bottom, size_t size)
{
	struct mark_heap *heap = NULL;
	struct mark_region region;

	if (bottom)
		heap = mark_heap_make_in(front, bottom, size, 0);
	else if (size)
		heap = mark_heap_make(front, "default", size, 0);
	else if (!mark_region_create_growing(&region, FIRST_GROWTH,
					     header_pages(front, 0)))
		heap = build(front, &region, "default", 0);
	return heap ? &heap->pool : NULL;
}

struct mark_heap *mark_heap_create_slim(const char *name, size_t size,
					unsigned int flags)
{
	return mark_heap_make(NULL, name, size, flags);
}

struct mark_heap *mark_heap_create_slim_in(void *buffer, size_t size,
					   unsigned int flags)
{
	return mark_heap_make_in(NULL, buffer, size, flags);
}

static struct mark_pool *create_default(void *bottom, size_t size)
{
	return mark_heap_make_default(NULL, bottom, size);
}

const struct mark_pool_kind mark_kind_slim = { .create = create_default };

void mark_heap_destroy(struct mark_pool *pool)
{
	struct heap *heap = (struct heap *)pool;

	if (heap->shared)
		mark_heaps_remove(heap);
	release(heap);
}
