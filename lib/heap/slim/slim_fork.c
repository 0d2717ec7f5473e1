// SPDX-License-Identifier: MIT
/*
 * Locking a shared slim heap. fork() does not hold the lock: it opens a window,
 * in which other threads allocate and free. Other work waits.
 */
#include "heap/slim/slim.h"

#include "heap/heap_list.h"

/* The kernel is not copying while fork handlers run: they may do anything. */
static MARK_COLD void enter_in_handler(struct slim_heap *self)
{
	mark_heaps_catch_up();
	mark_heap_lock_take(&self->heap.lock);
	mark_window_close(self);
}

/* Takes the lock. Returns false if another thread is forking. */
static inline bool enter(struct slim_heap *self)
{
	if (mark_unlikely(mark_is_forking)) {
		enter_in_handler(self);
	} else {
		mark_heap_lock_take(&self->heap.lock);
		if (self->window.forking)
			return false;
	}
	if (mark_unlikely(self->heap.defers_frees))
		mark_slim_free_deferred(self);
	return true;
}

void mark_slim_unlock(struct slim_heap *self)
{
	if (mark_unlikely(mark_is_forking)) {
		self->window.forking = true;
		mark_window_open(self);
	}
	mark_heap_lock_drop(&self->heap.lock);
}

static MARK_COLD void outwait_fork(struct slim_heap *self)
{
	do {
		mark_heap_lock_drop(&self->heap.lock);
		mark_heaps_outwait_fork();
	} while (!enter(self));
}

void mark_slim_lock(struct slim_heap *self)
{
	if (!enter(self))
		outwait_fork(self);
}

bool mark_slim_lock_unless_forking(struct slim_heap *self)
{
	if (enter(self))
		return true;
	mark_heap_lock_drop(&self->heap.lock);
	return false;
}

void *mark_slim_lock_or_alloc(struct slim_heap *self, size_t bytes,
			      size_t align)
{
	void *block;

	if (enter(self))
		return NULL;
	block = self->window.open ? mark_window_alloc(self, bytes, align) :
				    NULL;
	if (block)
		mark_heap_lock_drop(&self->heap.lock);
	else
		outwait_fork(self);
	return block;
}

bool mark_slim_lock_or_free(struct slim_heap *self, void *block)
{
	if (enter(self))
		return false;
	if (!self->window.open) {
		outwait_fork(self);
		return false;
	}
	mark_window_put_off(self, block);
	mark_heap_lock_drop(&self->heap.lock);
	return true;
}

void mark_slim_publish(struct heap *heap, struct mark_usage *usage)
{
	struct slim_heap *self = to_slim(heap);

	slim_lock(self);
	self->slim.usage = usage;
	MARK_WRITE(usage->size, heap->region.size);
	MARK_WRITE(usage->peak, self->peak);
	slim_suggest_size(&self->slim);
	slim_unlock(self);
}

void mark_slim_before_fork(struct heap *heap)
{
	mark_heap_lock_take(&heap->lock);
	mark_slim_free_deferred(to_slim(heap));
	mark_slim_unlock(to_slim(heap));
}

void mark_slim_in_parent(struct heap *heap)
{
	struct slim_heap *self = to_slim(heap);
	size_t put_off;

	mark_heap_lock_take(&heap->lock);
	mark_window_close(self);
	put_off = self->window.put_off;
	self->window = (struct heap_window){};
	mark_heap_lock_drop(&heap->lock);
	mark_window_catch_up(self, put_off);
}

void mark_slim_in_child(struct heap *heap)
{
	struct slim_heap *self = to_slim(heap);

	/* The counters may be in shared memory, and are the parent's. */
	self->slim.usage = &self->own_usage;
	/* Frees that were deferred during the fork may be half copied, and are lost. */
	self->deferred = (struct mark_trash){};
	heap->defers_frees = false;
	mark_window_close_in_child(self);
	self->window = (struct heap_window){};
	mark_slim_publish(heap, &self->own_usage);
}
