/* SPDX-License-Identifier: MIT */
/* Stands in front of the program's allocator, whichever that is. */
#ifndef MARK_RUN_INTERCEPT_HEAP_H
#define MARK_RUN_INTERCEPT_HEAP_H

#include "run/sensor.h"

/* Sees to it that a lookup in libc itself finds our functions too. */
void heap_redirect_libc(void);

/* The malloc() that ours passes its calls to. */
const void *heap_next_malloc(void);

/*
 * Whether a call may go straight to the allocator. It is then counted, as an
 * allocation or with @is_free as a free.
 */
static inline bool heap_is_quiet(bool is_free)
{
	struct run_thread *thread = self.thread;

	if (mark_unlikely(MARKPOOL_PEEK(*(uint32_t *)&thread->attention)))
		return false;
	thread->calls[is_free]++;
	return true;
}

#endif /* MARK_RUN_INTERCEPT_HEAP_H */
