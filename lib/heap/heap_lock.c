// SPDX-License-Identifier: MIT
/* A lock that cancellation cannot leave held. */
#include "heap/heap.h"

#define TRIES 50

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
