// SPDX-License-Identifier: MIT
/* Allocating and freeing, where no inline path serves. */
#include "heap/heap.h"

#include <errno.h>
#include <string.h>

#include "core/error.h"
#include "pool/annotate.h"

/* From this size on, it pays to know which part of a block is zero already. */
#define LARGE_BLOCK (128 << 10)

void *mark_heap_refuse(struct heap *heap)
{
	__atomic_add_fetch(&heap->failures, 1, __ATOMIC_RELAXED);
	errno = ENOMEM;
	return NULL;
}

void mark_heap_reject(const struct heap *heap, const void *block)
{
	const char *why =
		"it is not the start of a block, or the block before was written past its end";

	if (!heap_contains(heap, block))
		why = "it is not from this heap";
	else if ((uintptr_t)block % MARK_ALIGN)
		why = "it is misaligned, so not the start of a block";
	else if (mark_heap_class_of(block, heap->slim.key) == TAG_FREE ||
		 mark_heap_link_sound(block, heap->slim.key))
		why = "it was freed before (double free)";
	mark_die("heap \"%s\" cannot take %p: %s", heap->name, block, why);
}

static void *take_aligned(struct heap *heap, size_t bytes, size_t align)
{
	void *block = mark_slim_take_aligned(&heap->slim, bytes, align);

	if (!block && bytes <= MARK_HEAP_MAX &&
	    mark_heap_grow(heap, bytes + align))
		block = mark_slim_take_aligned(&heap->slim, bytes, align);
	return block;
}

MARK_INLINE void *take_plain(struct heap *heap, size_t bytes, size_t align)
{
	void *block;

	if (heap->seals)
		return NULL;
	block = align <= MARK_ALIGN ? heap_take(heap, bytes, TAG_PLAIN) :
				      take_aligned(heap, bytes, align);
	if (block)
		heap_count_used(heap, slim_bytes(block));
	return block;
}

void *mark_heap_alloc_plain(struct heap *heap, size_t bytes, size_t align)
{
	void *block = heap_lock_or_alloc(heap, bytes, align);

	if (block)
		return block;
	block = take_plain(heap, bytes, align);
	heap_unlock(heap);
	return block;
}

void mark_heap_free_plain(struct heap *heap, void *block)
{
	size_t bytes = slim_bytes(block);

	if (heap_lock_or_free(heap, block))
		return;
	/* Another thread may have been freeing it too. */
	if (mark_heap_class_of(block, heap->slim.key) != TAG_PLAIN)
		mark_heap_reject(heap, block);
	if (!(heap->seals & MARK_SEAL_WRITE)) {
		if (bytes >= HEAP_HUGE_BLOCK)
			mark_heap_drop_pages(heap, block, bytes - CELL);
		heap->used -= bytes;
		mark_slim_give(&heap->slim, block);
	}
	heap_unlock(heap);
}

/* A slim heap that is local and unsealed. */
static void *alloc_direct(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;
	union cell *block = slim_take(&heap->slim, bytes, TAG_PLAIN);

	if (mark_unlikely(!block))
		return mark_heap_refuse(heap);
	heap_count_used(heap, block[-1].info * CELL);
	return block;
}

static void free_direct(struct mark_heap *handle, void *block)
{
	struct heap *heap = (struct heap *)handle;
	size_t at, cls;

	if (!heap_may_free(heap, block, &cls))
		return;
	at = slim_index(&heap->slim, block);
	heap->used -= (heap->slim.cells[at - 1].info & ~SLIM_PREV_FREE) * CELL;
	slim_give(&heap->slim, at);
}

/* Any other slim heap. */
static void *alloc_locked(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;

	return mark_heap_alloc_plain(heap, bytes, MARK_ALIGN) ?:
		       mark_heap_refuse(heap);
}

static void free_locked(struct mark_heap *handle, void *block)
{
	struct heap *heap = (struct heap *)handle;
	size_t cls;

	if (heap_may_free(heap, block, &cls))
		mark_heap_free_plain(heap, block);
}

/* Under a tool, a block's last word holds the size that was asked for. */
static size_t *asked_size(const struct heap *heap, const void *block)
{
	size_t capacity = heap_capacity(block, heap_held_class(heap, block));

	return (size_t *)((char *)block + capacity) - 1;
}

static void *try_annotated(struct heap *heap, size_t bytes, size_t align)
{
	void *block;

	if (bytes > MARK_HEAP_MAX)
		return NULL;
	mark_annotate_enter();
	block = heap_try_alloc(heap, bytes + MARK_REDZONE, align);
	if (block) {
		*asked_size(heap, block) = bytes;
		mark_annotate_alloc(heap, block, bytes);
	}
	mark_annotate_leave();
	return block;
}

static void *alloc_annotated(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;

	return try_annotated(heap, bytes, MARK_ALIGN) ?: mark_heap_refuse(heap);
}

static void free_annotated(struct mark_heap *handle, void *block)
{
	struct heap *heap = (struct heap *)handle;

	if (!block || MARK_READ(heap->seals) & MARK_SEAL_WRITE)
		return;
	mark_annotate_enter();
	mark_annotate_free(heap, block,
			   heap_capacity(block, heap_held_class(heap, block)));
	(heap->front ? heap->front->free : free_locked)(handle, block);
	mark_annotate_leave();
}

void mark_heap_choose_paths(struct heap *heap)
{
	struct mark_heap *handle = &heap->handle;

	if (heap->annotating) {
		handle->alloc_slow = alloc_annotated;
		handle->free_slow = free_annotated;
	} else if (heap->front) {
		handle->alloc_slow = heap->front->alloc;
		handle->free_slow = heap->front->free;
	} else if (heap->shared || heap->seals) {
		handle->alloc_slow = alloc_locked;
		handle->free_slow = free_locked;
	} else {
		handle->alloc_slow = alloc_direct;
		handle->free_slow = free_direct;
	}
}

void *mark_heap_alloc_aligned_slow(struct mark_heap *handle, size_t bytes,
				   size_t align)
{
	struct heap *heap = (struct heap *)handle;
	void *block;

	if (!mark_is_alignment(align)) {
		errno = EINVAL;
		return NULL;
	}
	if (align <= MARK_ALIGN)
		return heap_alloc(heap, bytes);
	block = heap->annotating ? try_annotated(heap, bytes, align) :
				   heap_try_alloc(heap, bytes, align);
	return block ?: mark_heap_refuse(heap);
}

void *mark_heap_alloc_zeroed(struct heap *heap, size_t bytes)
{
	char *block = NULL;
	char *fresh;

	if (bytes >= LARGE_BLOCK && !heap->annotating &&
	    heap_lock_unless_forking(heap)) {
		fresh = (char *)&heap->slim.cells[heap->slim.extent];
		block = take_plain(heap, bytes, MARK_ALIGN);
		heap_unlock(heap);
	}
	if (!block) {
		block = heap_alloc(heap, bytes);
		return block ? memset(block, 0, bytes) : NULL;
	}
	mark_heap_zero(heap, block,
		       heap->zeroed && fresh < block + bytes ?
			       (size_t)(fresh - block) :
			       bytes);
	return block;
}

size_t mark_heap_usable_size(struct mark_heap *handle, const void *block)
{
	struct heap *heap = (struct heap *)handle;
	size_t bytes;

	if (!block)
		return 0;
	if (!heap->annotating)
		return heap_capacity(block, heap_held_class(heap, block));
	mark_annotate_enter();
	bytes = *asked_size(heap, block);
	mark_annotate_leave();
	return bytes;
}
