/* SPDX-License-Identifier: MIT */
/* Taking malloc() off its fast path. This matters only if libmark-malloc serves it. */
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

/*
 * Between these, which nest, libmark-malloc serves this thread from the bypass
 * heap, which no observer hears of and no seal covers. Any thread may free or
 * resize such a block later.
 */
void mark_bypass_begin(void);
void mark_bypass_end(void);

/*
 * Diverts every thread for good, those that start later included. The default pool's
 * observer hears of each call that a diverted thread makes.
 */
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

/* Closes every thread's cache of @pool for good, if it has caches. */
void mark_heap_close_caches(struct mark_pool *pool);

/* From now on no free waits for the lock of @pool, if it is a heap. */
void mark_heap_defer_frees(struct mark_pool *pool);

#endif /* MARK_HEAP_ROUTING_H */
