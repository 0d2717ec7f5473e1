// SPDX-License-Identifier: MIT
/* The calls on any heap that no inline path serves, and their view in tools. */
#include "heap/heap.h"

#include <errno.h>

#include "core/error.h"
#include "pool/annotate.h"

/* Above this size, it pays to know which part of a block is zero already. */
#define LARGE_BLOCK MARK_HEAP_CLASS_MAX

/* It is defined here, as the inline paths name it even with no fat heap linked. */
MARK_TLS uint32_t mark_heap_thread = UINT32_MAX;

void *mark_heap_refuse(struct heap *heap)
{
	heap->failures++;
	errno = ENOMEM;
	return NULL;
}

void mark_heap_reject(const struct heap *heap, const void *block,
		      bool was_freed)
{
	const char *why =
		"it is not the start of a block, or the block before was written past its end";

	if (!heap->kind->contains(heap, block))
		why = "it is not from this heap";
	else if ((uintptr_t)block % MARK_ALIGN)
		why = "it is misaligned, so not the start of a block";
	else if (was_freed)
		why = "it was freed before (double free)";
	mark_die("heap \"%s\" cannot take %p: %s", heap->name, block, why);
}

void mark_heap_damaged(const char *name, const void *block)
{
	mark_die(
		"heap \"%s\" is damaged at %p: a block was written after it was freed, or past its end",
		name, block);
}

int mark_heap_unsound(const struct heap *heap, const void *at, const char *what)
{
	return mark_fail(EUCLEAN, "heap \"%s\" is damaged at %p: %s",
			 heap->name, at, what);
}

/* Under ASan or Valgrind, a block's last word holds the size that was asked for. */
static size_t *asked_size(const struct heap *heap, const void *block)
{
	size_t capacity = heap->kind->capacity(heap, block);

	return (size_t *)((char *)block + capacity) - 1;
}

static void *try_annotated(struct heap *heap, size_t bytes, size_t align)
{
	void *block;

	if (bytes > MARK_HEAP_MAX)
		return NULL;
	mark_annotate_enter();
	block = heap->kind->alloc(heap, bytes + MARK_REDZONE, align);
	if (block) {
		*asked_size(heap, block) = bytes;
		mark_annotate_alloc(heap, block, bytes);
	}
	mark_annotate_leave();
	return block;
}

void *mark_heap_alloc_annotated(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;

	return try_annotated(heap, bytes, MARK_ALIGN) ?: mark_heap_refuse(heap);
}

void mark_heap_free_annotated(struct mark_heap *handle, void *block)
{
	struct heap *heap = (struct heap *)handle;

	if (!block || heap->seals & MARK_SEAL_WRITE)
		return;
	mark_annotate_enter();
	mark_annotate_free(heap, block, heap->kind->capacity(heap, block));
	heap->kind->free(handle, block);
	mark_annotate_leave();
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
		return handle->alloc_slow(handle, bytes);
	block = heap->annotating ? try_annotated(heap, bytes, align) :
				   heap->kind->alloc(heap, bytes, align);
	return block ?: mark_heap_refuse(heap);
}

void *mark_heap_alloc_zeroed(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;
	void *block;

	if (bytes > LARGE_BLOCK && !heap->annotating)
		return heap->kind->alloc_zeroed(heap, bytes) ?:
			       mark_heap_refuse(heap);
	block = handle->alloc_slow(handle, bytes);
	return block ? memset(block, 0, bytes) : NULL;
}

size_t mark_heap_usable_size(struct mark_heap *handle, const void *block)
{
	struct heap *heap = (struct heap *)handle;
	size_t bytes;

	if (!block)
		return 0;
	if (!heap->annotating)
		return heap->kind->capacity(heap, block);
	mark_annotate_enter();
	bytes = *asked_size(heap, block);
	mark_annotate_leave();
	return bytes;
}

bool mark_heap_contains(const struct mark_heap *handle, const void *block)
{
	const struct heap *heap = (const struct heap *)handle;

	return heap->kind->contains(heap, block);
}

bool mark_heap_is_shared(const struct mark_heap *handle)
{
	return ((const struct heap *)handle)->shared;
}

bool mark_heap_may_wait(const struct mark_heap *handle)
{
	return !((const struct heap *)handle)->kind->never_waits;
}
