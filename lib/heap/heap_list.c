// SPDX-License-Identifier: MIT
/* The list of shared heaps. fork() holds its lock, and no heap's. */
#include "heap/heap_list.h"

#include <unistd.h>

#include "core/constructor.h"
#include "core/fork.h"
#include "heap/heap.h"

/* Comes before the lock of any heap. */
static struct heap_lock list_lock;
static struct heap *heaps;

/* How many times this thread holds it: fork handlers may make heaps. */
static MARK_TLS unsigned int depth;

MARK_TLS bool mark_is_forking;

static void init_lock(void)
{
	mark_lock_init(&list_lock.lock);
}

static struct heap *lock_list(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_lock);
	if (!depth)
		mark_heap_lock_take(&list_lock);
	depth++;
	return heaps;
}

static void unlock_list(void)
{
	if (!--depth)
		mark_heap_lock_drop(&list_lock);
}

void mark_heaps_outwait_fork(void)
{
	lock_list();
	unlock_list();
}

void mark_heaps_add(struct heap *heap)
{
	heap->next = lock_list();
	heap->pprev = &heaps;
	if (heaps)
		heaps->pprev = &heap->next;
	heaps = heap;
	if (mark_is_forking)
		heap->kind->before_fork(heap);
	unlock_list();
}

static void unlink_heap(const struct heap *heap)
{
	*heap->pprev = heap->next;
	if (heap->next)
		heap->next->pprev = heap->pprev;
}

void mark_heaps_remove(struct heap *heap)
{
	lock_list();
	unlink_heap(heap);
	unlock_list();
}

void mark_heaps_forget(const void *start, size_t bytes)
{
	for (struct heap *heap = lock_list(); heap; heap = heap->next)
		if ((uintptr_t)heap - (uintptr_t)start < bytes)
			unlink_heap(heap);
	unlock_list();
}

static void before_fork(void)
{
	struct heap *heap = lock_list();

	mark_is_forking = true;
	for (; heap; heap = heap->next)
		heap->kind->before_fork(heap);
}

static void in_parent(void)
{
	mark_is_forking = false;
	for (struct heap *heap = heaps; heap; heap = heap->next)
		if (heap->kind->in_parent)
			heap->kind->in_parent(heap);
	unlock_list();
}

static void in_child(void)
{
	if (!mark_is_forking)
		return;
	mark_is_forking = false;
	/* Unlocking fails, as the owner is the parent; sanitizers want it. */
	unlock_list();
	init_lock();
	for (struct heap *heap = heaps; heap; heap = heap->next) {
		mark_lock_init(&heap->lock.lock);
		heap->lock.held = false;
		heap->kind->in_child(heap);
	}
}

void mark_heaps_catch_up(void)
{
	if (mark_fork_is_in_child())
		in_child();
}

static const struct mark_fork_handlers fork_handlers = {
	.prepare = before_fork,
	.parent = in_parent,
	.child = in_child,
};

static __attribute__((constructor(101))) void watch_forks(void)
{
	MARK_OWN_WORK;

	mark_fork_register(MARK_FORK_HEAPS, &fork_handlers);
}
