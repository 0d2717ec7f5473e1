/* SPDX-License-Identifier: MIT */
/* malloc()'s slow paths: which pool serves a call, and who hears of it. */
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

#pragma GCC visibility pop

MARK_INLINE void route_free_fast(void *block)
{
	if (!heap_fast_free(block) && block)
		route_free(block);
}

#endif /* MARK_MALLOC_ROUTE_H */
