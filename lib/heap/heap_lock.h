/* SPDX-License-Identifier: MIT */
/* A lock that cancellation cannot leave held. */
#ifndef MARK_POOL_HEAP_LOCK_H
#define MARK_POOL_HEAP_LOCK_H

#include <mark/base.h>

#include "core/lock.h"

struct heap_lock {
	struct mark_lock lock;
	int cancel_type; /* The holder's, to restore. */
	bool held; /* Tells a caller that might have locked whether it did. */
};

void mark_heap_lock_take(struct heap_lock *lock);
void mark_heap_lock_drop(struct heap_lock *lock);

#endif /* MARK_POOL_HEAP_LOCK_H */
