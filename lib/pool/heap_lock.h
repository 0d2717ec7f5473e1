/* SPDX-License-Identifier: MIT */
/* Heaps' locks, which neither cancellation nor fork() can leave held. */
#ifndef MARK_POOL_HEAP_LOCK_H
#define MARK_POOL_HEAP_LOCK_H

#include "core/lock.h"

struct heap;

struct heap_lock {
	struct mark_lock lock;
	int cancel_type; /* The holder's, to restore. */
};

void mark_heap_lock(struct heap_lock *lock);
void mark_heap_unlock(struct heap_lock *lock);

/* The list of shared heaps. Its lock comes before that of any heap. */
struct heap *mark_heaps_lock(void);
void mark_heaps_unlock(void);

void mark_heaps_add(struct heap *heap);
void mark_heaps_remove(struct heap *heap);

/* Removes every heap whose header lies in the @bytes at @start. */
void mark_heaps_forget(const void *start, size_t bytes);

#endif /* MARK_POOL_HEAP_LOCK_H */
