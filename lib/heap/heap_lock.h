/* SPDX-License-Identifier: MIT */
/* A lock that cancellation cannot leave held, and the list of shared heaps. */
#ifndef MARK_POOL_HEAP_LOCK_H
#define MARK_POOL_HEAP_LOCK_H

#include "core/lock.h"

struct heap;

struct heap_lock {
	struct mark_lock lock;
	int cancel_type; /* The holder's, to restore. */
	bool held; /* Tells a caller that might have locked whether it did. */
};

void mark_heap_lock_take(struct heap_lock *lock);
void mark_heap_lock_drop(struct heap_lock *lock);

/*
 * The list's lock comes before that of any heap. Its holder may take it again:
 * fork() holds it while the program's own handlers run.
 */
struct heap *mark_heaps_lock(void);
void mark_heaps_unlock(void);

/* For the child of a fork, whose parent held the list's lock. */
void mark_heaps_renew(void);

void mark_heaps_add(struct heap *heap);
void mark_heaps_remove(struct heap *heap);

/* Removes every heap whose header lies in the @bytes at @start. */
void mark_heaps_forget(const void *start, size_t bytes);

#endif /* MARK_POOL_HEAP_LOCK_H */
