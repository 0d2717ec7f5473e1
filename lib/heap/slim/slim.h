/* SPDX-License-Identifier: MIT */
/* The slim heap: a segregated fit in a region, under one lock if it is shared. */
#ifndef MARK_HEAP_SLIM_H
#define MARK_HEAP_SLIM_H

#include <mark/trash.h>
#include <sys/single_threaded.h>

#include "heap/heap.h"
#include "heap/slim/slim_fit.h"

/**
 * struct heap_window - A heap during a fork(); places are indices of cells
 * @forking: A fork() is under way.
 * @open: Other threads may allocate and free meanwhile.
 * @start: Where their row of blocks starts.
 * @at: Where it ends so far.
 * @end: The end of the free block that it lies in, or 0 if it is at the top.
 * @used: The bytes that were in use before it.
 * @put_off: The last block that they freed, or 0.
 */
struct heap_window {
	bool forking;
	bool open;
	size_t start;
	size_t at;
	size_t end;
	size_t used;
	size_t put_off;
};

/**
 * struct slim_heap - The header; the lock in @heap guards all the rest
 * @heap: What it shares with a fat one.
 * @zeroed: What lies beyond the extent of @slim is known to be zeroes.
 * @used: Bytes in blocks that the program holds.
 * @peak: The most that @used has been.
 * @slim: The blocks.
 * @window: What other threads did during a fork().
 * @deferred: Blocks that were freed without the lock, and still count as held.
 * @own_usage: The counters, until they are published elsewhere.
 */
struct slim_heap {
	struct heap heap;
	bool zeroed;
	size_t used;
	size_t peak;
	struct slim slim;
	struct heap_window window;
	struct mark_trash deferred;
	struct mark_usage own_usage;
};

static inline struct slim_heap *to_slim(const struct heap *heap)
{
	return (struct slim_heap *)heap;
}

/* No other thread can be using @self, and no fork() has a window open on it. */
MARK_INLINE bool slim_needs_no_lock(const struct slim_heap *self)
{
	return !self->heap.shared ||
	       (__libc_single_threaded && !self->window.forking);
}

/* slim_fork.c: the bodies of the five below. */
void mark_slim_lock(struct slim_heap *self);
void mark_slim_unlock(struct slim_heap *self);
bool mark_slim_lock_unless_forking(struct slim_heap *self);
void *mark_slim_lock_or_alloc(struct slim_heap *self, size_t bytes,
			      size_t align);
bool mark_slim_lock_or_free(struct slim_heap *self, void *block);

/* Waits for the end of a fork() in another thread; the next three do not. */
static inline void slim_lock(struct slim_heap *self)
{
	if (!slim_needs_no_lock(self))
		mark_slim_lock(self);
}

static inline bool slim_lock_unless_forking(struct slim_heap *self)
{
	return slim_needs_no_lock(self) || mark_slim_lock_unless_forking(self);
}

/* Returns a block during a fork; or else NULL, with the lock held. */
static inline void *slim_lock_or_alloc(struct slim_heap *self, size_t bytes,
				       size_t align)
{
	return slim_needs_no_lock(self) ?
		       NULL :
		       mark_slim_lock_or_alloc(self, bytes, align);
}

/* Takes @block during a fork; or else returns false, with the lock held. */
static inline bool slim_lock_or_free(struct slim_heap *self, void *block)
{
	return !slim_needs_no_lock(self) && mark_slim_lock_or_free(self, block);
}

static inline void slim_unlock(struct slim_heap *self)
{
	if (self->heap.lock.held)
		mark_slim_unlock(self);
}

MARK_INLINE void slim_count_used(struct slim_heap *self, size_t bytes)
{
	self->used += bytes;
	if (self->used > self->peak) {
		self->peak = self->used;
		MARK_WRITE(self->slim.usage->peak, self->used);
	}
}

/* slim_create.c. @flags may include MARK_HEAP_FAT only for the first two. */
struct mark_heap *mark_slim_create(const char *name, size_t size,
				   unsigned int flags);
struct mark_heap *mark_slim_create_in(void *buffer, size_t size,
				      unsigned int flags);
struct mark_heap *mark_heap_create_slim(const char *name, size_t size,
					unsigned int flags);
struct mark_heap *mark_heap_create_slim_in(void *buffer, size_t size,
					   unsigned int flags);

/* The operations of &struct heap_kind. In slim.c: */
void *mark_slim_alloc(struct heap *heap, size_t bytes, size_t align);
void *mark_slim_alloc_zeroed(struct heap *heap, size_t bytes);
void mark_slim_free(struct mark_heap *handle, void *block);
size_t mark_slim_capacity(const struct heap *heap, const void *block);
bool mark_slim_resize_block(struct heap *heap, void *block, size_t bytes);
void *mark_slim_widen_block(struct heap *heap, void *block, size_t bytes);
void mark_slim_choose_paths(struct heap *heap);

/* Frees the blocks in @self->deferred. The caller locks, with no window open. */
void mark_slim_free_deferred(struct slim_heap *self);

/* In slim_grow.c: */
void mark_slim_discard(struct heap *heap, char *start, size_t bytes);
bool mark_slim_trim(struct heap *heap);
void mark_slim_settle(struct heap *heap, size_t headroom);

/* In slim_fork.c: */
void mark_slim_publish(struct heap *heap, struct mark_usage *usage);
void mark_slim_before_fork(struct heap *heap);
void mark_slim_in_parent(struct heap *heap);
void mark_slim_in_child(struct heap *heap);

/* In slim_check.c: */
int mark_slim_check(struct heap *heap);

/* slim_grow.c. Makes the top hold a block of @top_bytes. The caller locks. */
bool mark_slim_grow(struct slim_heap *self, size_t top_bytes);

/* Zeroes a range of the caller's, and faults in none of a large one. */
void mark_slim_zero(struct slim_heap *self, char *start, size_t bytes);

/*
 * slim_window.c. The caller holds the lock. The window stays closed on a heap that is
 * read-only, or that ASan or Valgrind follows.
 */
void mark_window_open(struct slim_heap *self);
void mark_window_close(struct slim_heap *self);
void mark_window_close_in_child(struct slim_heap *self);

/* For an open window. */
void *mark_window_alloc(struct slim_heap *self, size_t bytes, size_t align);
void mark_window_put_off(struct slim_heap *self, void *block);

/* Whether @block is one whose free was put off. */
bool mark_window_holds(const struct slim *slim, const void *block);

/* Frees the list from @put_off, once the fork is over. Needs no lock. */
void mark_window_catch_up(struct slim_heap *self, size_t put_off);

#endif /* MARK_HEAP_SLIM_H */
