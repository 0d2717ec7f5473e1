/* SPDX-License-Identifier: MIT */
/* A heap: a segregated fit in a region, with its lock, seals and counters. */
#ifndef MARK_HEAP_HEAP_H
#define MARK_HEAP_HEAP_H

#include <sys/single_threaded.h>

#include "kernel/region.h"
#include "heap/heap_lock.h"
#include "heap/heap_window.h"
#include "heap/no_cache.h"
#include "heap/slim/slim.h"

struct heap;

/**
 * struct heap_front - What makes a heap fat; a slim link holds none of it
 * @header_bytes: The size of the header, which starts with a &struct heap.
 * @init: Sets up the rest of the header. False if the heap is too small.
 * @alloc: The handle's slow path.
 * @free: The handle's slow path.
 * @try_alloc: Serves any request, or returns NULL and counts no failure.
 * @flush: Empties this thread's cache.
 * @refresh: Brings the caches up to date with the heap's state. Locked.
 * @stats: Accounts for the caches and the pages. Locked.
 * @forked: In a child, forgets the threads that it did not inherit.
 * @check: Checks the pages and this thread's cache. Locked.
 */
struct heap_front {
	size_t (*header_bytes)(unsigned int flags);
	bool (*init)(struct heap *heap);
	void *(*alloc)(struct mark_heap *handle, size_t bytes);
	void (*free)(struct mark_heap *handle, void *block);
	void *(*try_alloc)(struct heap *heap, size_t bytes, size_t align);
	void (*flush)(struct heap *heap);
	void (*refresh)(struct heap *heap);
	void (*stats)(struct heap *heap, struct mark_pool_stats *stats);
	void (*forked)(struct heap *heap);
	int (*check)(struct heap *heap, size_t *used);
};

/**
 * struct heap - The header, which lies before the pages that can be sealed
 * @handle: What the program holds.
 * @front: NULL if it is slim.
 * @below: Requests under this size have a class. 0 if it is slim.
 * @paged: Classes under this one come from pages, not straight from @slim.
 * @shared: Not MARK_POOL_LOCAL.
 * @annotating: ASan or Valgrind is looking on.
 * @growing: It has no fixed size.
 * @zeroed: What lies beyond the extent of @slim is known to be zeroes.
 * @lazy: It may give pages back to the kernel.
 * @diverted: Its caches are closed, so that malloc() meets the observer.
 * @seals: Those in force. Read without the lock.
 * @lock: Guards @lazy, @diverted, @seals, and all from here to @region.
 * @used: Bytes in blocks that threads hold, their caches included.
 * @peak: The most that @used has been.
 * @overhead: Bytes of @slim's blocks that hold records of the heap's own.
 * @slim: The blocks.
 * @window: What other threads did during a fork().
 * @own_usage: The counters, until they are published elsewhere.
 * @region: The memory.
 * @failures: Requests refused. Atomic.
 * @next: The next shared heap. Guarded by the list's lock, as is @pprev.
 * @pprev: What points here.
 * @name: What messages call it.
 */
struct heap {
	struct mark_heap handle;
	const struct heap_front *front;
	size_t below;
	size_t paged;
	bool shared;
	bool annotating;
	bool growing;
	bool zeroed;
	bool lazy;
	bool diverted;
	unsigned int seals;
	struct heap_lock lock;
	size_t used;
	size_t peak;
	size_t overhead;
	struct slim slim;
	struct heap_window window;
	struct mark_usage own_usage;
	struct mark_region region;
	uint64_t failures;
	struct heap *next;
	struct heap **pprev;
	char name[MARK_NAME_MAX];
};

extern const struct mark_pool_ops mark_heap_ops;

/* The heap that @pool is, or NULL if it is another kind of pool. */
static inline struct heap *heap_of(struct mark_pool *pool)
{
	return pool->ops == &mark_heap_ops ? (struct heap *)pool : NULL;
}

/* No other thread can be using @heap, and no fork() has a window open on it. */
MARK_INLINE bool heap_needs_no_lock(const struct heap *heap)
{
	return !heap->shared ||
	       (__libc_single_threaded && !heap->window.forking);
}

/* heap_fork.c: the bodies of the five below. */
void mark_heap_lock(struct heap *heap);
void mark_heap_unlock(struct heap *heap);
bool mark_heap_lock_unless_forking(struct heap *heap);
void *mark_heap_lock_or_alloc(struct heap *heap, size_t bytes, size_t align);
bool mark_heap_lock_or_free(struct heap *heap, void *block);

/* Waits for the end of a fork() in another thread; the next three do not. */
static inline void heap_lock(struct heap *heap)
{
	if (!heap_needs_no_lock(heap))
		mark_heap_lock(heap);
}

static inline bool heap_lock_unless_forking(struct heap *heap)
{
	return heap_needs_no_lock(heap) || mark_heap_lock_unless_forking(heap);
}

/* Returns a block during a fork; or else NULL, with the lock held. */
static inline void *heap_lock_or_alloc(struct heap *heap, size_t bytes,
				       size_t align)
{
	return heap_needs_no_lock(heap) ?
		       NULL :
		       mark_heap_lock_or_alloc(heap, bytes, align);
}

/* Takes @block during a fork; or else returns false, with the lock held. */
static inline bool heap_lock_or_free(struct heap *heap, void *block)
{
	return !heap_needs_no_lock(heap) && mark_heap_lock_or_free(heap, block);
}

static inline void heap_unlock(struct heap *heap)
{
	if (heap->lock.held)
		mark_heap_unlock(heap);
}

MARK_INLINE void heap_count_used(struct heap *heap, size_t bytes)
{
	heap->used += bytes;
	if (heap->used > heap->peak) {
		heap->peak = heap->used;
		MARK_WRITE(heap->slim.usage->peak, heap->used);
	}
}

MARK_INLINE bool heap_contains(const struct heap *heap, const void *block)
{
	return (uintptr_t)block - (uintptr_t)heap->slim.cells <
	       MARK_READ(heap->slim.end) * CELL;
}

/* The bytes in a block of class @cls, header included. */
MARK_INLINE size_t heap_class_bytes(size_t cls)
{
	size_t steps = 1 << MARK_HEAP_CLASS_BITS;
	size_t shift = cls < steps ? 0 : cls / steps - 1;

	return (cls - shift * steps + 1) * MARK_ALIGN << shift;
}

MARK_COLD MARK_NORETURN void mark_heap_reject(const struct heap *heap,
					      const void *block);

/* The class of a held block, or TAG_PLAIN; for any other pointer, more. */
MARK_INLINE size_t heap_class_of(const struct heap *heap, const void *block)
{
	uint64_t offset = (uintptr_t)block - (uintptr_t)heap->slim.cells;

	if (mark_unlikely(mark_heap_units(offset) >=
			  MARK_READ(heap->slim.end) / 2))
		return TAG_FREE;
	return mark_heap_class_of(block, heap->slim.key);
}

/* Dies unless the program holds @block. */
MARK_INLINE size_t heap_held_class(const struct heap *heap, const void *block)
{
	size_t cls = heap_class_of(heap, block);

	if (cls > TAG_PLAIN)
		mark_heap_reject(heap, block);
	return cls;
}

/* For free: the same, but NULL gives false. */
MARK_INLINE bool heap_may_free(const struct heap *heap, const void *block,
			       size_t *cls)
{
	*cls = heap_class_of(heap, block);
	if (mark_likely(*cls <= TAG_PLAIN))
		return true;
	if (block)
		mark_heap_reject(heap, block);
	return false;
}

/* How many bytes the holder of @block may use. */
MARK_INLINE size_t heap_capacity(const void *block, size_t cls)
{
	return (cls == TAG_PLAIN ? slim_bytes(block) : heap_class_bytes(cls)) -
	       CELL;
}

/* Whether a block that holds @have bytes is a fair one for @bytes. */
MARK_INLINE bool heap_fits(size_t have, size_t bytes)
{
	size_t spare = have / 2 + MARK_ALIGN;

	/* One branch, as it is hard to predict. Too many bytes wrap around. */
	return have - bytes <= (spare < have ? spare : have);
}

MARK_INLINE void *heap_alloc(struct heap *heap, size_t bytes)
{
	return heap->handle.alloc_slow(&heap->handle, bytes);
}

MARK_INLINE void heap_free(struct heap *heap, void *block)
{
	heap->handle.free_slow(&heap->handle, block);
}

/* heap_create.c. With @front NULL the heap is slim. */
struct mark_heap *mark_heap_make(const struct heap_front *front,
				 const char *name, size_t size,
				 unsigned int flags);
struct mark_heap *mark_heap_make_in(const struct heap_front *front,
				    void *buffer, size_t size,
				    unsigned int flags);
struct mark_pool *mark_heap_make_default(const struct heap_front *front,
					 void *bottom, size_t size);
struct mark_heap *mark_heap_create_slim(const char *name, size_t size,
					unsigned int flags);
struct mark_heap *mark_heap_create_slim_in(void *buffer, size_t size,
					   unsigned int flags);
void mark_heap_destroy(struct mark_pool *pool);

/* heap.c. Points the handle at the slow paths that suit the heap's state. */
void mark_heap_choose_paths(struct heap *heap);

/* Blocks of no class. */
void *mark_heap_alloc_plain(struct heap *heap, size_t bytes, size_t align);
void mark_heap_free_plain(struct heap *heap, void *block);

/* Unlike those two that allocate, this one counts a failure and sets errno. */
void *mark_heap_alloc_zeroed(struct heap *heap, size_t bytes);

/* Counts a failure, sets errno and returns NULL. */
MARK_COLD void *mark_heap_refuse(struct heap *heap);

MARK_INLINE void *heap_try_alloc(struct heap *heap, size_t bytes, size_t align)
{
	return heap->front ? heap->front->try_alloc(heap, bytes, align) :
			     mark_heap_alloc_plain(heap, bytes, align);
}

/* From this size on, a freed block's pages go back to the kernel, as glibc's. */
#define HEAP_HUGE_BLOCK (32 << 20)

/* heap_grow.c. These two are for a caller that holds the lock. */
bool mark_heap_grow(struct heap *heap, size_t top_bytes);
bool mark_heap_drop_pages(struct heap *heap, char *start, size_t bytes);

void mark_heap_zero(struct heap *heap, char *start, size_t bytes);

/* As memcpy(), but what was at @from may be lost. */
void mark_heap_move(struct heap *heap, char *to, char *from, size_t bytes);

/* Gives back the pages of large free blocks. Returns whether there were any. */
bool mark_heap_trim(struct heap *heap);

/* A block from @heap->slim, grown if need be. The caller locks. */
MARK_INLINE void *heap_take(struct heap *heap, size_t bytes, size_t tag)
{
	void *block = mark_slim_take(&heap->slim, bytes, tag);

	if (mark_unlikely(!block) && mark_heap_grow(heap, bytes))
		block = mark_slim_take(&heap->slim, bytes, tag);
	return block;
}

/* heap_check.c */
int mark_heap_check(struct mark_pool *pool);
int mark_heap_unsound(const struct heap *heap, const void *at,
		      const char *what);

#endif /* MARK_HEAP_HEAP_H */
