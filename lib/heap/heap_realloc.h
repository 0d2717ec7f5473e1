/* SPDX-License-Identifier: MIT */
/* Changing the size of a block. */
#ifndef MARK_HEAP_HEAP_REALLOC_H
#define MARK_HEAP_HEAP_REALLOC_H

#include <string.h>

#include "heap/heap.h"

/* mark_heap_realloc(), but if it has moved, the caller frees @block. */
void *mark_heap_resize_or_copy(struct heap *heap, void *block, size_t bytes);

/* A block that grows by little will grow again: give it half as much more. */
MARK_INLINE size_t heap_roomy(size_t have, size_t bytes)
{
	return bytes - have < have / 2 ? have + have / 2 : bytes;
}

/* The class of a held block, if @cache is open; else some larger number. */
MARK_INLINE size_t heap_cache_class(const struct mark_heap_cache *cache,
				    const void *block)
{
	return mark_heap_cache_covers(cache, block) ?
		       mark_heap_class_of(block, cache->key) :
		       TAG_PLAIN;
}

/* The fast path. Returns NULL, and changes nothing, if it cannot serve. */
MARK_INLINE void *heap_cache_realloc(struct mark_heap_cache *cache, void *block,
				     size_t bytes)
{
	size_t have, cls = heap_cache_class(cache, block);
	void *copy;

	if (cls >= MARK_HEAP_CLASSES)
		return NULL;
	have = cache->size[cls] - CELL;
	if (heap_fits(have, bytes))
		return block;
	copy = mark_heap_cache_alloc(cache, heap_roomy(have, bytes));
	if (copy) {
		memcpy(copy, block, bytes < have ? bytes : have);
		mark_heap_cache_put(cache, cls, block);
	}
	return copy;
}

#endif /* MARK_HEAP_HEAP_REALLOC_H */
