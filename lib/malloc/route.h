/* SPDX-License-Identifier: MIT */
/* What the parts of libmark-malloc share; above all route.c, the slow paths. */
#ifndef MARK_MALLOC_ROUTE_H
#define MARK_MALLOC_ROUTE_H

#include "heap/backend.h"

#pragma GCC visibility push(hidden)

/* Those that allocate fail with NULL and ENOMEM. @align is a power of two. */
void *route_alloc(size_t bytes, size_t align);
void *route_alloc_zeroed(size_t bytes);
void *route_realloc(void *block, size_t bytes);
void route_free(void *block);
size_t route_usable_size(const void *block);

/* Whether any call has come this way. */
bool route_in_use(void);

/* The default pool if it is a heap, else NULL. */
struct mark_heap *route_heap(void);

/* Has the default pool keep what is freed resident, if it is a heap. */
void route_keep_pages(void);

/*
 * prefixed.c serves a pool that is no heap. The three calls that take a block end
 * the program unless is_prefixed(). prefixed_resize() is like mark_heap_resize().
 */
bool is_prefixed(const void *block);
void *prefixed_alloc(struct mark_pool *pool, size_t bytes, size_t align);
void prefixed_free(struct mark_pool *pool, void *block);
size_t prefixed_size(const void *block);
void *prefixed_resize(struct mark_pool *pool, void *block, size_t bytes,
		      void (*freeing)(void *block));

/*
 * If a wrapper of malloc() stands in front of this library, makes new and
 * delete go through it, as those of the C++ runtime would.
 */
void new_follow_wrapper(void);

/* Finds @name as @caller would, for a C++ runtime that came with a plug-in. */
void *runtime_find(const void *caller, const char *name);

/* Whether this thread is under a seal, and is constructing what it will throw. */
bool runtime_building_exception(void);

/* Decides whether free() may give back pages of @heap, which may be NULL. */
void realtime_start(struct mark_heap *heap);

#pragma GCC visibility pop

MARK_INLINE void route_free_fast(void *block)
{
	if (!mark_heap_cache_free(mark_routing.cache, block, 0) && block)
		route_free(block);
}

#endif /* MARK_MALLOC_ROUTE_H */
