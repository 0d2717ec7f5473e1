/* SPDX-License-Identifier: MIT */
/*
 * Diverting malloc(): taking it off its fast path, so that the default pool's
 * observer hears of each call. It has no effect unless libmark-malloc serves
 * malloc().
 */
#ifndef MARK_HEAP_DIVERT_H
#define MARK_HEAP_DIVERT_H

#include "heap/routing.h"

/* Diverts every thread for good, those that start later included. */
void mark_divert_all(void);

/*
 * Between these, which nest, the calling thread is diverted. Other threads keep
 * their speed. Neither takes a lock or makes a system call.
 */
static inline void mark_divert_begin(void)
{
	mark_routing.divert_depth++;
	mark_routing.cache = &mark_no_cache;
}

static inline void mark_divert_end(void)
{
	mark_routing.divert_depth--;
}

#endif /* MARK_HEAP_DIVERT_H */
