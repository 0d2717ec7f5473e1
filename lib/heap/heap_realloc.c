// SPDX-License-Identifier: MIT
/* Changing the size of a block. */
#include "heap/heap.h"

/* Under ASan or Valgrind each block moves, to catch the use of its old address. */
static MARK_COLD void *copy_annotated(struct heap *heap, const void *block,
				      size_t bytes)
{
	size_t have = mark_heap_usable_size(&heap->handle, block);
	void *copy = heap->handle.alloc_slow(&heap->handle, bytes);

	return copy ? memcpy(copy, block, bytes < have ? bytes : have) : NULL;
}

/* Returns @block if it can hold @bytes, or else a copy; or NULL. */
static void *resize_or_copy(struct heap *heap, void *block, size_t have,
			    size_t bytes)
{
	const struct heap_kind *kind = heap->kind;
	size_t roomy = heap->generous ? heap_roomy(have, bytes) : bytes;
	void *copy = NULL;

	if ((heap->generous && heap_fits(have, bytes)) ||
	    kind->resize(heap, block, bytes))
		return block;
	/* Neither spare room nor a smaller block is worth a long search. */
	if (bytes <= have || roomy != bytes)
		copy = (kind->try_alloc ?: kind->alloc)(heap, roomy,
							MARK_ALIGN);
	if (bytes <= have)
		return copy ? memcpy(copy, block, bytes) : block;
	if (!copy)
		copy = kind->alloc(heap, bytes, MARK_ALIGN);
	if (copy)
		mark_heap_move(heap, copy, block, have);
	return copy;
}

/* The last resort: slides the block down into the free space before it. */
static MARK_COLD void *slide(struct heap *heap, void *block, size_t have,
			     size_t bytes, void (*freeing)(void *block))
{
	const struct heap_kind *kind = heap->kind;
	void *wider = kind->widen ? kind->widen(heap, block, bytes) : NULL;

	if (!wider)
		return mark_heap_refuse(heap);
	if (freeing)
		freeing(block);
	memmove(wider, block, have);
	kind->resize(heap, wider, bytes);
	return wider;
}

void *mark_heap_resize(struct mark_heap *handle, void *block, size_t bytes,
		       void (*freeing)(void *block))
{
	struct heap *heap = (struct heap *)handle;
	void *result;

	if (heap->annotating) {
		result = copy_annotated(heap, block, bytes);
		if (!result)
			return NULL;
	} else {
		size_t have = heap->kind->capacity(heap, block);

		if (heap->seals)
			return mark_heap_refuse(heap);
		result = resize_or_copy(heap, block, have, bytes);
		if (!result)
			return slide(heap, block, have, bytes, freeing);
	}
	if (freeing)
		freeing(block);
	if (result != block)
		handle->free_slow(handle, block);
	return result;
}

void *mark_heap_realloc(struct mark_heap *handle, void *block, size_t bytes)
{
	void *result = NULL;

	if (!block)
		return mark_heap_alloc(handle, bytes);
	if (mark_heap_has_cache(handle)) {
		struct mark_heap_cache *cache = mark_heap_cache_of(handle);
		struct mark_heap_bin *bin;

		if (heap_cache_keeps(cache, block, bytes, &bin))
			return block;
		result = heap_cache_move(cache, bin, block, bytes);
	}
	return result ?: mark_heap_resize(handle, block, bytes, NULL);
}
