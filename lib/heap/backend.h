/* SPDX-License-Identifier: MIT */
/* What libmark-malloc needs of a heap, beyond <mark/heap.h>. */
#ifndef MARK_HEAP_BACKEND_H
#define MARK_HEAP_BACKEND_H

#include <string.h>

#include <mark/heap.h>

#include "heap/routing.h"

/* The heap that @pool is, or NULL if it is another kind of pool. */
struct mark_heap *mark_heap_of(struct mark_pool *pool);

bool mark_heap_is_shared(const struct mark_heap *heap);
bool mark_heap_contains(const struct mark_heap *heap, const void *block);

/* Whether a call on @heap can wait for a fork() in another thread. */
bool mark_heap_may_wait(const struct mark_heap *heap);

/* A slim heap that grows even once the process is sealed; NULL on failure. */
struct mark_heap *mark_heap_create_bypass(void);

/* As mark_heap_alloc(), with the block zeroed. */
void *mark_heap_alloc_zeroed(struct mark_heap *heap, size_t bytes);

/*
 * As mark_heap_realloc(), for a @block that is not NULL. On success, @freeing,
 * unless it is NULL, hears of @block before another thread can be given it.
 */
void *mark_heap_resize(struct mark_heap *heap, void *block, size_t bytes,
		       void (*freeing)(void *block));

/* Gives back the pages of free space. Returns whether there were any. */
bool mark_heap_trim(struct mark_heap *heap);

/* Lets free() give surplus pages back. False if the heap keeps its pages. */
bool mark_heap_release_surplus(struct mark_heap *heap);

/* From now on only mark_heap_trim() gives pages back, and none is made huge. */
void mark_heap_keep_pages(struct mark_heap *heap);

/* Whether a block that holds @have bytes is a fair one for @bytes. */
MARK_INLINE bool heap_fits(size_t have, size_t bytes)
{
	size_t spare = have / 2 + MARK_ALIGN;

	/* One branch, as it is hard to predict. Too many bytes wrap around. */
	return have - bytes <= (spare < have ? spare : have);
}

#define HEAP_ROOMY_ABOVE 256

/* A block that grows by little will grow again: give it half as much more. */
MARK_INLINE size_t heap_roomy(size_t have, size_t bytes)
{
	return bytes - have < have / 2 ? have + have / 2 : bytes;
}

/*
 * Slabs start on a granule, so the class of a multiple of @align is aligned.
 * Returns that multiple, or a size that has no class.
 */
MARK_INLINE size_t heap_aligned_size(size_t bytes, size_t align)
{
	if (bytes > MARK_HEAP_CLASS_MAX || align > 1 << MARK_HEAP_GRANULE_SHIFT)
		return SIZE_MAX;
	return mark_align_up(bytes + !bytes, align);
}

/* Both blocks have @bytes rounded up to MARK_ALIGN. */
MARK_INLINE void heap_copy(char *to, const char *from, size_t bytes)
{
	if (bytes > 2 * MARK_ALIGN) {
		memcpy(to, from, bytes);
		return;
	}
	memcpy(to, from, MARK_ALIGN);
	if (bytes > MARK_ALIGN)
		memcpy(to + MARK_ALIGN, from + MARK_ALIGN, MARK_ALIGN);
}

/*
 * The bytes in a held block, or 0 if the slow path must tell. *@bin gets its bin,
 * which for a block of no class is that of class 0.
 */
MARK_INLINE size_t heap_cache_capacity(struct mark_heap_cache *cache,
				       const void *block,
				       struct mark_heap_bin **bin)
{
	const size_t granule = (size_t)1 << MARK_HEAP_GRANULE_SHIFT;
	size_t offset = (uintptr_t)block - (uintptr_t)cache->base;
	uint32_t entry;

	if (mark_unlikely(offset >= MARK_READ(cache->span)))
		return 0;
	entry = mark_heap_entry(cache->map, offset);
	*bin = cache->bins + (uint8_t)entry;
	if (mark_unlikely(!(uint8_t)entry))
		return offset % granule ? 0 : (entry >> 8) * granule;
	if (mark_unlikely(
		    !mark_heap_starts_block(entry, offset, (*bin)->magic) ||
		    mark_heap_looks_free(block, cache->key)))
		return 0;
	return (size_t)mark_heap_bin_units(*bin) * MARK_ALIGN;
}

/* Whether @block can stay as it is. If not, heap_cache_move() takes *@bin. */
MARK_INLINE bool heap_cache_keeps(struct mark_heap_cache *cache,
				  const void *block, size_t bytes,
				  struct mark_heap_bin **bin)
{
	size_t have = heap_cache_capacity(cache, block, bin);

	if (mark_unlikely(!have)) {
		*bin = cache->bins;
		return false;
	}
	return heap_fits(have, bytes);
}

/* Returns NULL, and changes nothing, if the slow path must serve. */
MARK_INLINE void *heap_cache_move(struct mark_heap_cache *cache,
				  struct mark_heap_bin *bin, void *block,
				  size_t bytes)
{
	size_t have = (size_t)mark_heap_bin_units(bin) * MARK_ALIGN,
	       wanted = bytes;
	struct mark_heap_bin *to;
	void *copy;

	if (mark_unlikely(!have))
		return NULL;
	/* Only a block that is dear to copy waits for the map to give its class. */
	if (bytes > HEAP_ROOMY_ABOVE)
		wanted = heap_roomy(have, bytes);
	if (mark_unlikely(wanted > MARK_HEAP_CLASS_MAX))
		return NULL;
	to = mark_heap_bin_for(cache, wanted);
	copy = mark_heap_bin_pop(cache, to);
	if (mark_unlikely(!copy))
		return cache->ops->move(cache, to, block,
					bytes < have ? bytes : have);
	heap_copy(copy, block, bytes < have ? bytes : have);
	if (mark_unlikely(mark_heap_bin_is_full(bin))) {
		size_t offset = (char *)block - cache->base;

		mark_heap_bin_overflow(cache, bin, block, offset,
				       mark_heap_entry(cache->map, offset));
		return copy;
	}
	mark_heap_bin_push(bin, block, cache->key);
	return copy;
}

/*
 * malloc()'s fast paths, on the cache that this thread has adopted. Each
 * returns NULL or false if the slow path must serve.
 */
MARK_INLINE void *heap_fast_alloc(size_t bytes)
{
	return mark_heap_cache_alloc(mark_routing.cache, bytes);
}

MARK_INLINE void *heap_fast_alloc_aligned(size_t bytes, size_t align)
{
	return heap_fast_alloc(heap_aligned_size(bytes, align));
}

/* Whether @block lies in the heap, and no observer is to hear of it. */
MARK_INLINE bool heap_fast_owns(const void *block)
{
	const struct mark_heap_cache *cache = mark_routing.cache;

	return MARK_READ(cache->below) &&
	       (uintptr_t)block - (uintptr_t)cache->base < cache->extent;
}

/* Puts this thread's fast paths on @heap, unless it is bypassing or diverted. */
MARK_INLINE void heap_fast_adopt(struct mark_heap *heap)
{
	if (mark_heap_has_cache(heap) && !mark_routing.bypass_depth &&
	    !mark_routing.divert_depth)
		mark_routing.cache = mark_heap_cache_of(heap);
}

#endif /* MARK_HEAP_BACKEND_H */
