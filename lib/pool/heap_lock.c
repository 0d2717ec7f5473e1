// SPDX-License-Identifier: MIT
/* Heaps' locks, which neither cancellation nor fork() can leave held. */
#include "pool/heap.h"

#define TRIES 50

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct heap_lock list_lock;
static struct heap *heaps;

/* This thread holds every lock. Others' fork handlers may still allocate. */
static MARK_TLS bool forking;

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

void mark_heap_lock(struct heap_lock *lock)
{
	int type;

	if (forking)
		return;
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	if (!lock_soon(&lock->lock))
		mark_lock(&lock->lock);
	lock->cancel_type = type;
}

void mark_heap_unlock(struct heap_lock *lock)
{
	int type = lock->cancel_type;

	if (forking)
		return;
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
	mark_heap_lock(&list_lock);
	return heaps;
}

void mark_heaps_unlock(void)
{
	mark_heap_unlock(&list_lock);
}

void mark_heaps_add(struct heap *heap)
{
	mark_lock_init(&heap->lock.lock);
	/* Another fork handler made it, and ours will unlock it with the rest. */
	if (forking)
		mark_lock(&heap->lock.lock);
	mark_heaps_lock();
	heap->next = heaps;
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

static void before_fork(void)
{
	for (struct heap *heap = mark_heaps_lock(); heap; heap = heap->next)
		mark_lock(&heap->lock.lock);
	forking = true;
}

static void in_parent(void)
{
	forking = false;
	for (struct heap *heap = heaps; heap; heap = heap->next)
		mark_unlock(&heap->lock.lock);
	mark_heaps_unlock();
}

/* Unlocking fails, for the owner was the parent; ThreadSanitizer wants it. */
static void renew(struct heap_lock *lock)
{
	mark_unlock(&lock->lock);
	mark_lock_init(&lock->lock);
}

static void in_child(void)
{
	forking = false;
	for (struct heap *heap = heaps; heap; heap = heap->next) {
		renew(&heap->lock);
		/* The gauge may be shared, and is the parent's. */
		mark_heap_move_gauge(&heap->handle.pool, &heap->own_gauge);
		if (heap->front)
			heap->front->forked(heap);
	}
	renew(&list_lock);
	pthread_setcanceltype(list_lock.cancel_type, NULL);
}

/* Not on first use: that may be inside malloc(), which this can call. */
static __attribute__((constructor(101))) void watch_forks(void)
{
	pthread_atfork(before_fork, in_parent, in_child);
}
