/* SPDX-License-Identifier: MIT */
/* How this thread's malloc() is routed, when libmark-malloc serves it. */
#ifndef MARK_POOL_ASIDE_H
#define MARK_POOL_ASIDE_H

#include "pool/no_cache.h"

/* The cache on its fast path. The slow path sets it. */
extern MARK_TLS struct mark_heap_cache *mark_malloc_cache;

extern MARK_TLS unsigned int mark_aside_depth;

/*
 * Between these, which nest, this thread's malloc() is served from a scratch
 * heap that no watcher sees. Any thread may free or resize such a block later.
 */
static inline void mark_aside_begin(void)
{
	mark_aside_depth++;
	mark_malloc_cache = NO_CACHE;
	/* The compiler believes that malloc() reads no variable of ours. */
	MARK_IN_ORDER();
}

static inline void mark_aside_end(void)
{
	MARK_IN_ORDER();
	mark_aside_depth--;
}

#endif /* MARK_POOL_ASIDE_H */
