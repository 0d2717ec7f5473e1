/* SPDX-License-Identifier: MIT */
/* The allocator behind every arena, and behind an alloc-only default pool. */
#ifndef MARK_POOL_BUMP_H
#define MARK_POOL_BUMP_H

#include <mark/arena.h>

/* As mark_arena_create() and mark_arena_create_in(). */
struct mark_arena *mark_bump_create(const char *name, size_t size,
				    unsigned int flags);
struct mark_arena *mark_bump_create_in(const char *name, void *buffer,
				       size_t size, unsigned int flags);

#endif /* MARK_POOL_BUMP_H */
