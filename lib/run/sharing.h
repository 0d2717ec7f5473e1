/* SPDX-License-Identifier: MIT */
/*
 * Finds the locks that real-time code shares with a thread of lower priority.
 *
 * Each lock remembers its real-time waiter of highest priority, and its holder of
 * lowest. A holder does not count against real-time code that began later, so the
 * lock also keeps each later holder of higher priority. Whichever of a waiter and a
 * holder comes second makes the finding, so they need never have collided. A thread
 * that has nothing to add leaves its rank in the lock's entry, and passes with one
 * comparison from then on.
 */
#ifndef MARK_RUN_SHARING_H
#define MARK_RUN_SHARING_H

#include "run/event.h"

/* One call that takes a lock which does not inherit priority. */
struct taking {
	uintptr_t key; /* the lock's address */
	const char *name; /* of the function */
	const void *from;
	uint32_t roles; /* ROLE_HOLDS and ROLE_WAITS */
	uint32_t node; /* of its stack in RUN_TREE_LOCKERS, or 0 until needed */
};

/* Until a process has had a real-time thread, no lock can matter. */
static inline bool sharing_is_on(void)
{
	return !self.forking && MARKPOOL_PEEK(*sensor.lock_epoch);
}

/*
 * Whether the calling thread has nothing to add to the mutex with this @stamp. A
 * mutex that has none leads to the first entry, which no lock is given.
 */
static inline bool sharing_is_quiet(uintptr_t key, uintptr_t stamp)
{
	const struct run_lock *lock =
		(const void *)((const char *)sensor.locks +
			       (stamp & sensor.lock_mask));
	const struct run_thread *thread = self.thread;

	/* Plain loads will do: a stale value only acts as if the call came earlier. */
	return mark_likely(lock->key == key) &&
	       mark_likely(lock->quiet[thread->roles] ==
			   thread->rank + *sensor.lock_epoch);
}

/* Gives @taking the calling thread's roles. Returns false if it has none. */
bool sharing_begin(struct taking *taking);

/* Takes the stack of @taking now, as it is to be judged after it has returned. */
void sharing_locate(struct taking *taking);

/*
 * Judges @taking, and returns the caller's own finding, if it is one. @stamp is
 * NULL, or a word in the lock that is 0 while that is new.
 */
struct event_place sharing_take(struct taking *taking, uintptr_t *stamp);

/* What was at @key is gone. */
void sharing_forget(uintptr_t key);

/* In a new child, whose mutexes have the stamps of its parent's. */
void sharing_in_child(void);

#endif /* MARK_RUN_SHARING_H */
