// SPDX-License-Identifier: MIT
/* The steps in making a heap that do not depend on its kind. */
#include "heap/heap.h"

#include <errno.h>
#include <stdio.h>

#include "core/error.h"
#include "pool/annotate.h"

#define HEAP_FLAGS (MARK_POOL_LOCAL | MARK_POOL_PINNED | MARK_HEAP_FAT)

int mark_heap_too_small(size_t size)
{
	return mark_fail(
		EINVAL,
		"a heap of %zu bytes has no room beside its own records", size);
}

int mark_heap_check_request(size_t size, unsigned int flags)
{
	if (flags & ~HEAP_FLAGS)
		return mark_fail(EINVAL, "unknown heap flags %#x",
				 flags & ~HEAP_FLAGS);
	if (size > MARK_HEAP_MAX)
		return mark_fail(
			ENOMEM, "a heap of %zu bytes is above the limit of %zu",
			size, MARK_HEAP_MAX);
	return size ? 0 : mark_heap_too_small(size);
}

void mark_heap_init(struct heap *heap, const struct heap_kind *kind,
		    const struct mark_region *region, const char *name,
		    unsigned int flags)
{
	snprintf(heap->name, sizeof(heap->name), "%s", name ?: "heap");
	heap->handle.pool.ops = &mark_heap_ops;
	heap->handle.pool.name = heap->name;
	heap->kind = kind;
	heap->region = *region;
	heap->shared = !(flags & MARK_POOL_LOCAL);
	heap->annotating = mark_annotating();
	heap->growing = !(region->guarantees & MARK_GUARANTEE_BOUNDED);
	if (heap->growing && !heap->annotating)
		heap->release = RELEASE_HUGE;
	mark_lock_init(&heap->lock.lock);
}

uint64_t mark_heap_new_key(const void *start)
{
	static _Atomic uint64_t count;
	uint64_t key =
		((uintptr_t)start + (++count << 47)) * 0x9e3779b97f4a7c15;

	key = (key ^ key >> 31) * 0x9e3779b97f4a7c15;
	return (key ^ key >> 32) | 1;
}
