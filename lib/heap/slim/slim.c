// SPDX-License-Identifier: MIT
/* The slim heap: allocating, freeing and resizing. */
#include "heap/slim/slim.h"

/* @block may be any pointer. The rotation makes a misaligned offset too large. */
MARK_INLINE bool has_header(const struct slim *slim, const void *block)
{
	uint64_t offset = (uintptr_t)block - (uintptr_t)slim->cells;

	return (offset >> 4 | offset << 60) < MARK_READ(slim->end) / 2;
}

MARK_INLINE bool is_held(const struct slim *slim, const void *block)
{
	return mark_likely(has_header(slim, block)) &&
	       mark_likely(slim_header(block)->tag == slim_tag(slim, TAG_HELD));
}

static MARK_COLD MARK_NORETURN void reject(const struct slim_heap *self,
					   const void *block)
{
	const struct slim *slim = &self->slim;

	mark_heap_reject(&self->heap, block,
			 has_header(slim, block) &&
				 (slim_is_free(slim, slim_index(slim, block)) ||
				  mark_window_holds(slim, block)));
}

/* Returns false for NULL, and dies unless the program holds @block. */
MARK_INLINE bool may_free(const struct slim_heap *self, const void *block)
{
	if (is_held(&self->slim, block))
		return true;
	if (block)
		reject(self, block);
	return false;
}

size_t mark_slim_capacity(const struct heap *heap, const void *block)
{
	if (!is_held(&to_slim(heap)->slim, block))
		reject(to_slim(heap), block);
	return slim_bytes(block) - CELL;
}

MARK_INLINE void *take_once(struct slim *slim, size_t bytes, size_t align)
{
	return align <= MARK_ALIGN ? mark_slim_take(slim, bytes) :
				     mark_slim_take_aligned(slim, bytes, align);
}

/* The caller locks. */
MARK_INLINE void *take(struct slim_heap *self, size_t bytes, size_t align)
{
	void *block;

	if (self->heap.seals)
		return NULL;
	block = take_once(&self->slim, bytes, align);
	if (mark_unlikely(!block) && bytes <= MARK_HEAP_MAX &&
	    mark_slim_grow(self, bytes + (align > MARK_ALIGN ? align : 0)))
		block = take_once(&self->slim, bytes, align);
	if (block)
		slim_count_used(self, slim_bytes(block));
	return block;
}

void *mark_slim_alloc(struct heap *heap, size_t bytes, size_t align)
{
	struct slim_heap *self = to_slim(heap);
	void *block = slim_lock_or_alloc(self, bytes, align);

	if (block)
		return block;
	block = take(self, bytes, align);
	slim_unlock(self);
	return block;
}

void *mark_slim_alloc_zeroed(struct heap *heap, size_t bytes)
{
	struct slim_heap *self = to_slim(heap);
	char *block, *fresh;

	if (!slim_lock_unless_forking(self)) {
		block = mark_slim_alloc(heap, bytes, MARK_ALIGN);
		return block ? memset(block, 0, bytes) : NULL;
	}
	fresh = (char *)&self->slim.cells[self->slim.extent];
	block = take(self, bytes, MARK_ALIGN);
	slim_unlock(self);
	if (block)
		mark_slim_zero(self, block,
			       self->zeroed && fresh < block + bytes ?
				       (size_t)(fresh - block) :
				       bytes);
	return block;
}

static void drop_if_huge(struct slim_heap *self, char *start, size_t bytes)
{
	if (bytes >= HEAP_HUGE_BLOCK && self->heap.release >= RELEASE_HUGE)
		mark_heap_drop_pages(&self->heap, start, bytes - CELL);
}

/* The caller locks. */
MARK_INLINE void give(struct slim_heap *self, void *block)
{
	/* Another thread may have been freeing it too. */
	if (!is_held(&self->slim, block))
		reject(self, block);
	if (!(self->heap.seals & MARK_SEAL_WRITE)) {
		drop_if_huge(self, block, slim_bytes(block));
		self->used -= slim_bytes(block);
		mark_slim_give(&self->slim, block);
	}
}

void mark_slim_free_deferred(struct slim_heap *self)
{
	void *block;

	while ((block = mark_trash_take(&self->deferred))) {
		const void *next = self->deferred.taken;

		/* The link lies in the block, where a stale pointer can reach it. */
		if (next && !has_header(&self->slim, next))
			mark_heap_damaged(self->heap.name, block);
		give(self, block);
	}
}

void mark_slim_free(struct mark_heap *handle, void *block)
{
	struct slim_heap *self = (struct slim_heap *)handle;

	if (!may_free(self, block))
		return;
	if (!slim_needs_no_lock(self) && self->heap.defers_frees) {
		if (!(self->heap.seals & MARK_SEAL_WRITE))
			mark_trash_put(&self->deferred, block);
	} else if (!slim_lock_or_free(self, block)) {
		give(self, block);
		slim_unlock(self);
	}
}

static bool resize(struct slim_heap *self, void *block, size_t bytes)
{
	struct slim *slim = &self->slim;
	size_t old = slim_bytes(block);
	bool at_top = slim_index(slim, block) + old / CELL == slim->top;

	if (old > bytes)
		drop_if_huge(self, (char *)block + bytes, old - bytes);
	if (!mark_slim_resize(slim, block, bytes) &&
	    !(at_top && mark_slim_grow(self, bytes + CELL - old) &&
	      mark_slim_resize(slim, block, bytes)))
		return false;
	self->used -= old;
	slim_count_used(self, slim_bytes(block));
	return true;
}

bool mark_slim_resize_block(struct heap *heap, void *block, size_t bytes)
{
	struct slim_heap *self = to_slim(heap);
	bool done;

	if (!slim_lock_unless_forking(self))
		return false;
	done = !heap->seals && resize(self, block, bytes);
	slim_unlock(self);
	return done;
}

void *mark_slim_widen_block(struct heap *heap, void *block, size_t bytes)
{
	struct slim_heap *self = to_slim(heap);
	size_t old = slim_bytes(block);
	void *wider;

	slim_lock(self);
	wider = heap->seals ? NULL : mark_slim_widen(&self->slim, block, bytes);
	if (wider)
		slim_count_used(self, slim_bytes(wider) - old);
	slim_unlock(self);
	return wider;
}

/* These two serve a heap that is local and unsealed, and take no lock. */
static void *alloc_direct(struct mark_heap *handle, size_t bytes)
{
	struct slim_heap *self = (struct slim_heap *)handle;
	union cell *block = slim_take(&self->slim, bytes);

	if (mark_unlikely(!block))
		return mark_heap_refuse(&self->heap);
	slim_count_used(self, block[-1].info * CELL);
	return block;
}

static void free_direct(struct mark_heap *handle, void *block)
{
	struct slim_heap *self = (struct slim_heap *)handle;
	size_t at;

	if (!may_free(self, block))
		return;
	at = slim_index(&self->slim, block);
	self->used -= (self->slim.cells[at - 1].info & ~SLIM_PREV_FREE) * CELL;
	slim_give(&self->slim, at);
}

/* This serves any other heap. */
static void *alloc_locked(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;

	return mark_slim_alloc(heap, bytes, MARK_ALIGN) ?:
							  mark_heap_refuse(heap);
}

void mark_slim_choose_paths(struct heap *heap)
{
	struct mark_heap *handle = &heap->handle;

	/* Other threads may be reading a shared heap's, which never change. */
	if (heap->shared && handle->alloc_slow)
		return;
	if (heap->annotating) {
		handle->alloc_slow = mark_heap_alloc_annotated;
		handle->free_slow = mark_heap_free_annotated;
	} else if (heap->shared || heap->seals) {
		handle->alloc_slow = alloc_locked;
		handle->free_slow = mark_slim_free;
	} else {
		handle->alloc_slow = alloc_direct;
		handle->free_slow = free_direct;
	}
}
