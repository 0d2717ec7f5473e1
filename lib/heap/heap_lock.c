// SPDX-License-Identifier: MIT
/* A lock that cancellation cannot leave held, and the list of shared heaps. */
#include "heap/heap.h"

#define TRIES 50

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct heap_lock list_lock;
static struct heap *heaps;

/* How many times this thread holds @list_lock. */
static MARK_TLS unsigned int list_depth;

/*
 * A holder that is running lets go in less time than it takes to sleep, so try
 * for about that long. One that is not gets our priority once we do sleep.
 */
static bool lock_soon(struct mark_lock *lock)
{
	for (int tries = 0; tries < TRIES; tries++) {
		if (!pthread_mutex_trylock(&lock->mutex))
			return true;
#if defined(__x86_64__)
		__asm__ volatile("pause; pause; pause; pause");
#elif defined(__aarch64__)
		__asm__ volatile("isb; isb; isb; isb");
#endif
	}
	return false;
}

void mark_heap_lock_take(struct heap_lock *lock)
{
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	if (!lock_soon(&lock->lock))
		mark_lock(&lock->lock);
	lock->cancel_type = type;
	lock->held = true;
}

void mark_heap_lock_drop(struct heap_lock *lock)
{
	int type = lock->cancel_type;

	lock->held = false;
	mark_unlock(&lock->lock);
	if (type != PTHREAD_CANCEL_DEFERRED)
		pthread_setcanceltype(type, NULL);
}

static void init_list_lock(void)
{
	mark_lock_init(&list_lock.lock);
}

struct heap *mark_heaps_lock(void)
{
	pthread_once(&once, init_list_lock);
	if (!list_depth)
		mark_heap_lock_take(&list_lock);
	list_depth++;
	return heaps;
}

void mark_heaps_unlock(void)
{
	if (!--list_depth)
		mark_heap_lock_drop(&list_lock);
}

void mark_heaps_renew(void)
{
	/* Unlocking fails, as the owner is the parent; sanitizers want it. */
	mark_heaps_unlock();
	init_list_lock();
}

void mark_heaps_add(struct heap *heap)
{
	mark_lock_init(&heap->lock.lock);
	heap->next = mark_heaps_lock();
	heap->pprev = &heaps;
	if (heaps)
		heaps->pprev = &heap->next;
	heaps = heap;
	mark_heaps_unlock();
}

static void unlink_heap(const struct heap *heap)
{
	*heap->pprev = heap->next;
	if (heap->next)
		heap->next->pprev = heap->pprev;
}

void mark_heaps_remove(struct heap *heap)
{
	mark_heaps_lock();
	unlink_heap(heap);
	mark_heaps_unlock();
}

void mark_heaps_forget(const void *start, size_t bytes)
{
	for (struct heap *heap = mark_heaps_lock(); heap; heap = heap->next)
		if ((uintptr_t)heap - (uintptr_t)start < bytes)
			unlink_heap(heap);
	mark_heaps_unlock();
}
