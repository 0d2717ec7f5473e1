// SPDX-License-Identifier: MIT
/* Allocating, freeing and resizing, where no inline path serves. */
#include "pool/heap.h"

#include <errno.h>
#include <string.h>

#include "core/error.h"
#include "pool/annotate.h"

/* From this size on, a freed block's pages go back to the kernel, as glibc's. */
#define HUGE_BLOCK (32 << 20)

/* From this size on, a block that has to move gets room to grow. */
#define ROOMY_BLOCK (128 << 10)

#define NOINLINE __attribute__((noinline))

static MARK_COLD void *refuse(struct heap *heap)
{
	__atomic_add_fetch(&heap->failures, 1, __ATOMIC_RELAXED);
	errno = ENOMEM;
	return NULL;
}

static MARK_COLD MARK_NORETURN void reject(const struct heap *heap,
					   const void *block)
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

/* The class of @block, or TAG_PLAIN. Dies unless the program holds @block. */
MARK_INLINE size_t held_class(const struct heap *heap, const void *block)
{
	size_t cls;

	if (!heap_contains(heap, block) || (uintptr_t)block % MARK_ALIGN)
		reject(heap, block);
	cls = mark_heap_class_of(block, heap->slim.key);
	if (cls > TAG_PLAIN)
		reject(heap, block);
	return cls;
}

MARK_INLINE size_t capacity(const void *block, size_t cls)
{
	return (cls == TAG_PLAIN ? slim_bytes(block) : heap_class_bytes(cls)) -
	       CELL;
}

/* Under a tool, a block's last word holds the size that was asked for. */
static size_t *asked_size(const void *block, size_t cls)
{
	return (size_t *)((char *)block + capacity(block, cls)) - 1;
}

void *mark_heap_take(struct heap *heap, size_t bytes, size_t tag)
{
	void *block = mark_slim_take(&heap->slim, bytes, tag);

	if (mark_unlikely(!block) && mark_heap_grow(heap, bytes))
		block = mark_slim_take(&heap->slim, bytes, tag);
	return block;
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
	block = align <= MARK_ALIGN ? mark_heap_take(heap, bytes, TAG_PLAIN) :
				      take_aligned(heap, bytes, align);
	if (block)
		heap_count_used(heap, slim_bytes(block));
	return block;
}

void *mark_heap_alloc_plain(struct heap *heap, size_t bytes, size_t align)
{
	void *block;

	heap_lock(heap);
	block = take_plain(heap, bytes, align);
	heap_unlock(heap);
	return block;
}

MARK_INLINE void *alloc_any(struct heap *heap, size_t bytes, size_t align)
{
	return heap->front ? heap->front->alloc(heap, bytes, align) :
			     mark_heap_alloc_plain(heap, bytes, align);
}

static MARK_COLD void *alloc_annotated(struct heap *heap, size_t bytes,
				       size_t align)
{
	void *block;

	if (bytes > MARK_HEAP_MAX)
		return NULL;
	mark_annotate_enter();
	block = alloc_any(heap, bytes + MARK_REDZONE, align);
	if (block) {
		*asked_size(block, held_class(heap, block)) = bytes;
		mark_annotate_alloc(heap, block, bytes);
	}
	mark_annotate_leave();
	return block;
}

MARK_INLINE void *try_alloc(struct heap *heap, size_t bytes, size_t align)
{
	return heap->annotating ? alloc_annotated(heap, bytes, align) :
				  alloc_any(heap, bytes, align);
}

static NOINLINE void *alloc(struct heap *heap, size_t bytes, size_t align)
{
	return try_alloc(heap, bytes, align) ?: refuse(heap);
}

static NOINLINE void *alloc_direct(struct heap *heap, size_t bytes)
{
	void *block = slim_take(&heap->slim, bytes, TAG_PLAIN);

	if (mark_unlikely(!block))
		return refuse(heap);
	heap_count_used(heap, slim_bytes(block));
	return block;
}

void *mark_heap_alloc_slow(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;

	return heap->direct ? alloc_direct(heap, bytes) :
			      alloc(heap, bytes, MARK_ALIGN);
}

void *mark_heap_alloc_aligned_slow(struct mark_heap *handle, size_t bytes,
				   size_t align)
{
	if (!mark_is_alignment(align)) {
		errno = EINVAL;
		return NULL;
	}
	if (align <= MARK_ALIGN)
		return mark_heap_alloc_slow(handle, bytes);
	return alloc((struct heap *)handle, bytes, align);
}

void *mark_heap_alloc_zeroed(struct heap *heap, size_t bytes)
{
	char *block = NULL;
	char *fresh;

	/* Only our own pages are known to start as zeroes. */
	if (bytes >= ROOMY_BLOCK && heap->region.epoch && !heap->annotating) {
		heap_lock(heap);
		fresh = (char *)&heap->slim.cells[heap->slim.extent];
		block = take_plain(heap, bytes, MARK_ALIGN);
		heap_unlock(heap);
	}
	if (!block) {
		block = mark_heap_alloc_slow(&heap->handle, bytes);
		return block ? memset(block, 0, bytes) : NULL;
	}
	mark_heap_zero(heap, block,
		       block + bytes < fresh ? bytes : (size_t)(fresh - block));
	return block;
}

static NOINLINE void free_plain(struct heap *heap, void *block)
{
	size_t bytes = slim_bytes(block);

	heap_lock(heap);
	if (!(heap->seals & MARK_SEAL_WRITE)) {
		/* Another thread may have been freeing it too. */
		held_class(heap, block);
		if (bytes >= HUGE_BLOCK)
			mark_heap_drop_pages(heap, block, bytes - CELL);
		heap->used -= bytes;
		mark_slim_give(&heap->slim, block);
	}
	heap_unlock(heap);
}

MARK_INLINE void free_any(struct heap *heap, void *block, size_t cls)
{
	if (cls != TAG_PLAIN && heap->front)
		heap->front->free(heap, block, cls);
	else
		free_plain(heap, block);
}

static MARK_COLD void free_annotated(struct heap *heap, void *block)
{
	size_t cls;

	mark_annotate_enter();
	cls = held_class(heap, block);
	if (!(MARK_READ(heap->seals) & MARK_SEAL_WRITE))
		mark_annotate_free(heap, block, capacity(block, cls));
	free_any(heap, block, cls);
	mark_annotate_leave();
}

static NOINLINE void free_direct(struct heap *heap, void *block)
{
	held_class(heap, block);
	heap->used -= slim_bytes(block);
	slim_give(&heap->slim, slim_index(&heap->slim, block));
}

void mark_heap_free_slow(struct mark_heap *handle, void *block)
{
	struct heap *heap = (struct heap *)handle;

	if (!block)
		return;
	if (heap->direct)
		free_direct(heap, block);
	else if (heap->annotating)
		free_annotated(heap, block);
	else
		free_any(heap, block, held_class(heap, block));
}

size_t mark_heap_usable_size(struct mark_heap *handle, const void *block)
{
	struct heap *heap = (struct heap *)handle;
	size_t bytes;

	if (!block)
		return 0;
	if (!heap->annotating)
		return capacity(block, held_class(heap, block));
	mark_annotate_enter();
	bytes = *asked_size(block, held_class(heap, block));
	mark_annotate_leave();
	return bytes;
}

static bool resize_plain(struct heap *heap, void *block, size_t bytes)
{
	struct slim *slim = &heap->slim;
	size_t old = slim_bytes(block);
	bool at_top = slim_index(slim, block) + old / CELL == slim->top;

	if (heap->seals)
		return false;
	if (old > bytes && old - bytes >= HUGE_BLOCK)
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

	/* Where memory is tight, a plain block gives up what it can. */
	if (heap_fits(capacity(block, cls), bytes) &&
	    (cls != TAG_PLAIN || heap->growing))
		return true;
	if (cls != TAG_PLAIN && (cls < heap->paged || bytes < heap->below))
		return false;
	heap_lock(heap);
	done = resize_plain(heap, block, bytes);
	heap_unlock(heap);
	return done;
}

/* Tools move each block, to catch the use of its old address. */
static MARK_COLD void *copy_annotated(struct heap *heap, const void *block,
				      size_t bytes)
{
	size_t have = mark_heap_usable_size(&heap->handle, block);
	void *copy = alloc(heap, bytes, MARK_ALIGN);

	return copy ? memcpy(copy, block, bytes < have ? bytes : have) : NULL;
}

void *mark_heap_resize_or_copy(struct heap *heap, void *block, size_t bytes)
{
	void *copy = NULL;
	size_t cls, have;

	if (heap->annotating)
		return copy_annotated(heap, block, bytes);
	cls = held_class(heap, block);
	if (MARK_READ(heap->seals))
		return refuse(heap);
	if (resize(heap, block, cls, bytes))
		return block;
	have = capacity(block, cls);
	if (bytes <= have) {
		copy = alloc_any(heap, bytes, MARK_ALIGN);
		return copy ? memcpy(copy, block, bytes) : block;
	}
	/* Pages cost nothing until they are used, and save the next copies. */
	if (heap->growing && bytes >= ROOMY_BLOCK && bytes < have + have / 2)
		copy = alloc_any(heap, have + have / 2, MARK_ALIGN);
	if (!copy)
		copy = mark_heap_alloc_slow(&heap->handle, bytes);
	return copy ? memcpy(copy, block, have) : NULL;
}

void *mark_heap_realloc(struct mark_heap *handle, void *block, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;
	void *result;

	if (!block)
		return mark_heap_alloc_slow(handle, bytes);
	result = heap_cache_realloc(handle->cache ?: heap->front->cache(heap),
				    block, bytes);
	if (result)
		return result;
	result = mark_heap_resize_or_copy(heap, block, bytes);
	if (result && result != block)
		mark_heap_free_slow(handle, block);
	return result;
}
