// SPDX-License-Identifier: MIT
/*
 * Locking a shared heap. fork() holds only the list's lock: it opens a window
 * on each heap, in which other threads allocate and free. Other work waits.
 */
#include "heap/heap.h"

#include <unistd.h>

#include "core/fork.h"

/* While this thread is inside fork(), the id of the parent process. */
static MARK_TLS pid_t forking_in;

static void in_child(void);

/* The kernel is not copying while fork handlers run: they may do anything. */
static MARK_COLD void enter_in_handler(struct heap *heap)
{
	/* In the child, handlers that were registered before ours run first. */
	if (forking_in != getpid())
		in_child();
	mark_heap_lock_take(&heap->lock);
	mark_window_close(heap);
}

/* Takes the lock. Returns false if another thread is forking. */
static inline bool enter(struct heap *heap)
{
	if (mark_unlikely(forking_in)) {
		enter_in_handler(heap);
		return true;
	}
	mark_heap_lock_take(&heap->lock);
	return !heap->window.forking;
}

void mark_heap_unlock(struct heap *heap)
{
	if (mark_unlikely(forking_in)) {
		heap->window.forking = true;
		mark_window_open(heap);
	}
	mark_heap_lock_drop(&heap->lock);
}

/* The forking thread holds the list's lock, and so inherits our priority. */
static MARK_COLD void outwait_fork(struct heap *heap)
{
	do {
		mark_heap_lock_drop(&heap->lock);
		mark_heaps_lock();
		mark_heaps_unlock();
	} while (!enter(heap));
}

void mark_heap_lock(struct heap *heap)
{
	if (!enter(heap))
		outwait_fork(heap);
}

bool mark_heap_lock_unless_forking(struct heap *heap)
{
	if (enter(heap))
		return true;
	mark_heap_lock_drop(&heap->lock);
	return false;
}

void *mark_heap_lock_or_alloc(struct heap *heap, size_t bytes, size_t align)
{
	void *block;

	if (enter(heap))
		return NULL;
	block = heap->window.open ? mark_window_alloc(heap, bytes, align) :
				    NULL;
	if (block)
		mark_heap_lock_drop(&heap->lock);
	else
		outwait_fork(heap);
	return block;
}

bool mark_heap_lock_or_free(struct heap *heap, void *block)
{
	if (enter(heap))
		return false;
	if (!heap->window.open) {
		outwait_fork(heap);
		return false;
	}
	mark_window_put_off(heap, block);
	mark_heap_lock_drop(&heap->lock);
	return true;
}

static void before_fork(void)
{
	struct heap *heap = mark_heaps_lock();

	forking_in = getpid();
	for (; heap; heap = heap->next) {
		mark_heap_lock_take(&heap->lock);
		mark_heap_unlock(heap);
	}
}

static void in_parent(void)
{
	forking_in = 0;
	for (struct heap *heap = mark_heaps_lock(); heap; heap = heap->next) {
		size_t put_off;

		mark_heap_lock_take(&heap->lock);
		mark_window_close(heap);
		put_off = heap->window.put_off;
		heap->window = (struct heap_window){};
		mark_heap_lock_drop(&heap->lock);
		mark_window_catch_up(heap, put_off);
	}
	mark_heaps_unlock();
	/* Once more, for before_fork(). */
	mark_heaps_unlock();
}

static void in_child(void)
{
	if (!forking_in)
		return;
	forking_in = 0;
	mark_heaps_renew();
	for (struct heap *heap = mark_heaps_lock(); heap; heap = heap->next) {
		mark_lock_init(&heap->lock.lock);
		heap->lock.held = false;
		/* The usage may be shared, and is the parent's. */
		heap->slim.usage = &heap->own_usage;
		mark_window_close_in_child(heap);
		heap->window = (struct heap_window){};
		mark_heap_move_usage(&heap->handle.pool, &heap->own_usage);
		if (heap->front)
			heap->front->forked(heap);
	}
	mark_heaps_unlock();
}

static const struct mark_fork_handlers fork_handlers = {
	.prepare = before_fork,
	.parent = in_parent,
	.child = in_child,
};

static __attribute__((constructor(101))) void watch_forks(void)
{
	mark_fork_register(MARK_FORK_HEAPS, &fork_handlers);
}
