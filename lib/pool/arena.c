// SPDX-License-Identifier: MIT
/* Arenas that a program makes: what level 1 adds to level 0. */
#include <errno.h>

#include "core/error.h"
#include "pool/bump.h"

static int check_flags(unsigned int flags)
{
	if (flags & ~(MARK_POOL_LOCAL | MARK_POOL_PINNED))
		return mark_fail(EINVAL, "flags %#x are not an arena's", flags);
	return 0;
}

struct mark_arena *mark_arena_create(const char *name, size_t size,
				     unsigned int flags)
{
	if (check_flags(flags))
		return NULL;
	return mark_bump_create(name ? name : "arena", size, flags);
}

struct mark_arena *mark_arena_create_in(void *buffer, size_t size,
					unsigned int flags)
{
	if (check_flags(flags))
		return NULL;
	return mark_bump_create_in("arena", buffer, size, flags);
}
