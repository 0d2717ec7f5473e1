/* SPDX-License-Identifier: MIT */
/* Arenas: pools that only allocate, and are released whole. */
#ifndef MARK_ARENA_H
#define MARK_ARENA_H

#include <mark/pool.h>

MARK_BEGIN_DECLS

/*
 * This is the part of an arena that the inline path reads. Blocks are cut downward
 * from @top, so aligning one takes a single mask. @inline_floor is the lowest
 * address that may be cut without synchronisation, and is UINTPTR_MAX if the arena
 * is shared.
 */
struct mark_arena {
	struct mark_pool pool;
	uintptr_t top;
	uintptr_t inline_floor;
};

/**
 * mark_arena_create() - Make an arena in pages of its own
 * @name: For messages and sysfs, or NULL. It is copied.
 * @size: The bytes that it can hand out, rounded up to whole pages. One more
 *	page holds its bookkeeping.
 * @flags: MARK_POOL_LOCAL and MARK_POOL_PINNED.
 *
 * Return: The arena, or NULL with errno set and the cause in
 * mark_last_error().
 */
MARK_NEEDS_SM1 struct mark_arena *
mark_arena_create(const char *name, size_t size, unsigned int flags);

/**
 * mark_arena_create_in() - Make an arena in the caller's buffer
 * @buffer: Of any alignment. It must outlive the arena.
 * @size: Its bytes, of which bookkeeping takes under 256.
 * @flags: MARK_POOL_LOCAL.
 *
 * Return: As mark_arena_create().
 */
MARK_NEEDS_SM1 struct mark_arena *
mark_arena_create_in(void *buffer, size_t size, unsigned int flags);

void *mark_bump_alloc_slow(struct mark_pool *pool, size_t bytes, size_t align);

/* Whether a block fits between @floor and @top. An empty one does not. */
MARK_INLINE bool mark_bump_fits(uintptr_t top, uintptr_t floor, size_t bytes,
				size_t align)
{
	return top - bytes < top && ((top - bytes) & -align) >= floor;
}

MARK_INLINE void *mark_arena_alloc(struct mark_arena *arena, size_t bytes,
				   size_t align)
{
	uintptr_t top = __atomic_load_n(&arena->top, __ATOMIC_RELAXED);

	if (mark_unlikely(
		    !mark_is_alignment(align) ||
		    !mark_bump_fits(top, arena->inline_floor, bytes, align)))
		return mark_bump_alloc_slow(&arena->pool, bytes, align);
	arena->top = (top - bytes) & -align;
	if (!arena->top)
		__builtin_unreachable();
	return (void *)arena->top;
}

MARK_END_DECLS

#endif /* MARK_ARENA_H */
