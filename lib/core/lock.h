/* SPDX-License-Identifier: MIT */
/* The lock around shared state. It inherits priority, and never spins. */
#ifndef MARK_CORE_LOCK_H
#define MARK_CORE_LOCK_H

#include <mark/lock.h>
#include <stdbool.h>

/*
 * The lock holds its owner's thread id, so the child of a fork cannot release
 * one that its parent took: it calls this again instead.
 */
static inline void mark_lock_init(struct mark_lock *lock)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	/* glibc refuses only where there are no such futexes: in qemu-user. */
	if (pthread_mutex_init(&lock->mutex, &attr))
		pthread_mutex_init(&lock->mutex, NULL);
	pthread_mutexattr_destroy(&attr);
}

static inline void mark_lock(struct mark_lock *lock)
{
	pthread_mutex_lock(&lock->mutex);
}

static inline bool mark_trylock(struct mark_lock *lock)
{
	return !pthread_mutex_trylock(&lock->mutex);
}

static inline void mark_unlock(struct mark_lock *lock)
{
	pthread_mutex_unlock(&lock->mutex);
}

#endif /* MARK_CORE_LOCK_H */
