/* SPDX-License-Identifier: MIT */
/* The state behind heap/bypass.h and heap/divert.h, for libmark-malloc. */
#ifndef MARK_HEAP_ROUTING_H
#define MARK_HEAP_ROUTING_H

#include <mark/heap_cache.h>

/**
 * struct mark_routing - Where one thread's malloc() calls go
 * @cache: What the fast path uses. The slow path sets it while both depths are
 *	0; otherwise it is closed.
 * @bypass_depth: How many calls of mark_bypass_begin() are open.
 * @divert_depth: How many calls of mark_divert_begin() are open.
 */
struct mark_routing {
	struct mark_heap_cache *cache;
	unsigned int bypass_depth;
	unsigned int divert_depth;
};

extern MARK_TLS struct mark_routing mark_routing;

/* A cache that is closed for good, so that no fast path tests for NULL. */
extern struct mark_heap_cache mark_no_cache;

/* Whether mark_divert_all() has been called. */
extern _Atomic bool mark_all_diverted;

/* Closes every thread's cache of @pool for good, if it has caches. */
void mark_heap_close_caches(struct mark_pool *pool);

/* From now on no free waits for the lock of @pool, if it is a heap. */
void mark_heap_defer_frees(struct mark_pool *pool);

#endif /* MARK_HEAP_ROUTING_H */
