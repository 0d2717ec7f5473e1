/* SPDX-License-Identifier: MIT */
/* A cache that serves nothing, so that no fast path has to test for NULL. */
#ifndef MARK_POOL_NO_CACHE_H
#define MARK_POOL_NO_CACHE_H

#include <mark/heap_cache.h>

/* All zeroes, which is closed. Nothing writes to it. */
extern struct mark_heap_cache mark_no_cache;

#define NO_CACHE (&mark_no_cache)

#endif /* MARK_POOL_NO_CACHE_H */
