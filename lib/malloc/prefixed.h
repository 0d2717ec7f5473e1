/* SPDX-License-Identifier: MIT */
/* malloc() on a pool that is no heap, and so may not know its blocks' sizes. */
#ifndef MARK_MALLOC_PREFIXED_H
#define MARK_MALLOC_PREFIXED_H

#include <mark/pool.h>

#pragma GCC visibility push(hidden)

void *prefixed_alloc(struct mark_pool *pool, size_t bytes, size_t align);

/* These three end the program unless is_prefixed(). */
void prefixed_free(struct mark_pool *pool, void *block);
size_t prefixed_size(const void *block);

/* As mark_heap_resize(). */
void *prefixed_resize(struct mark_pool *pool, void *block, size_t bytes,
		      void (*freeing)(void *block));

bool is_prefixed(const void *block);

#pragma GCC visibility pop

#endif /* MARK_MALLOC_PREFIXED_H */
