// SPDX-License-Identifier: MIT
/* Changing the size of a block. */
#include "heap/heap_realloc.h"

/* A slim heap of fixed size spends no byte to save a copy. */
static bool is_generous(const struct heap *heap)
{
	return heap->front || heap->growing;
}

static bool resize_plain(struct heap *heap, void *block, size_t bytes)
{
	struct slim *slim = &heap->slim;
	size_t old = slim_bytes(block);
	bool at_top = slim_index(slim, block) + old / CELL == slim->top;

	if (heap->seals)
		return false;
	if (old > bytes && old - bytes >= HEAP_HUGE_BLOCK)
		mark_heap_drop_pages(heap, (char *)block + bytes,
				     old - bytes - CELL);
	if (!mark_slim_resize(slim, block, bytes) &&
	    !(at_top && mark_heap_grow(heap, bytes + CELL - old) &&
	      mark_slim_resize(slim, block, bytes)))
		return false;
	mark_heap_header_of(block)->tag = slim_tag(slim, TAG_PLAIN);
	heap->used -= old;
	heap_count_used(heap, slim_bytes(block));
	return true;
}

static bool resize(struct heap *heap, void *block, size_t cls, size_t bytes)
{
	bool done;

	if (is_generous(heap) && heap_fits(heap_capacity(block, cls), bytes))
		return true;
	if (cls != TAG_PLAIN && (cls < heap->paged || bytes < heap->below))
		return false;
	if (!heap_lock_unless_forking(heap))
		return false;
	done = resize_plain(heap, block, bytes);
	heap_unlock(heap);
	return done;
}

/* Tools move each block, to catch the use of its old address. */
static MARK_COLD void *copy_annotated(struct heap *heap, const void *block,
				      size_t bytes)
{
	size_t have = mark_heap_usable_size(&heap->handle, block);
	void *copy = heap_alloc(heap, bytes);

	return copy ? memcpy(copy, block, bytes < have ? bytes : have) : NULL;
}

void *mark_heap_resize_or_copy(struct heap *heap, void *block, size_t bytes)
{
	void *copy = NULL;
	size_t cls, have;

	if (heap->annotating)
		return copy_annotated(heap, block, bytes);
	cls = heap_held_class(heap, block);
	if (MARK_READ(heap->seals))
		return mark_heap_refuse(heap);
	if (resize(heap, block, cls, bytes))
		return block;
	have = heap_capacity(block, cls);
	if (bytes <= have) {
		copy = heap_try_alloc(heap, bytes, MARK_ALIGN);
		return copy ? memcpy(copy, block, bytes) : block;
	}
	if (is_generous(heap))
		copy = heap_try_alloc(heap, heap_roomy(have, bytes),
				      MARK_ALIGN);
	if (!copy)
		copy = heap_alloc(heap, bytes);
	if (copy)
		mark_heap_move(heap, copy, block, have);
	return copy;
}

static __attribute__((noinline)) void *realloc_slow(struct heap *heap,
						    void *block, size_t bytes)
{
	void *result;

	if (!block)
		return heap_alloc(heap, bytes);
	result = mark_heap_resize_or_copy(heap, block, bytes);
	if (result && result != block)
		heap_free(heap, block);
	return result;
}

void *mark_heap_realloc(struct mark_heap *handle, void *block, size_t bytes)
{
	return heap_cache_realloc(mark_heap_cache_of(handle), block, bytes) ?:
		       realloc_slow((struct heap *)handle, block, bytes);
}
