// SPDX-License-Identifier: MIT
/*
 * jemalloc's own entry points, made of the standard ones.
 *
 * A program may give a block of mallocx() to free(), or one of malloc() to sdallocx().
 * So where our pool has taken the place of jemalloc's malloc(), it must serve these too.
 * The flags that choose an arena or a cache then mean nothing.
 */
#include "run/intercept/mallocx.h"

#include <malloc.h>
#include <string.h>
#include <sys/param.h>

#define FLAG_ALIGNMENT(flags) ((size_t)1 << ((flags)&0x3f))
#define FLAG_ZERO 0x40

static void *allocate(size_t size, int flags)
{
	void *block = memalign(FLAG_ALIGNMENT(flags), size);

	if (block && flags & FLAG_ZERO)
		memset(block, 0, malloc_usable_size(block));
	return block;
}

static void *reallocate(void *block, size_t size, int flags)
{
	void *moved;

	if (FLAG_ALIGNMENT(flags) == 1 && !(flags & FLAG_ZERO))
		return realloc(block, size);
	moved = allocate(size, flags);
	if (moved) {
		memcpy(moved, block, MIN(size, malloc_usable_size(block)));
		free(block);
	}
	return moved;
}

any_function *mallocx_substitute(const char *name)
{
	/* The last four ignore their other arguments; xallocx() may always decline. */
	const struct {
		const char *name;
		any_function *function;
	} substitutes[] = {
		{ "mallocx", (any_function *)allocate },
		{ "rallocx", (any_function *)reallocate },
		{ "xallocx", (any_function *)malloc_usable_size },
		{ "sallocx", (any_function *)malloc_usable_size },
		{ "dallocx", (any_function *)free },
		{ "sdallocx", (any_function *)free },
	};

	for (size_t at = 0; at < sizeof(substitutes) / sizeof(*substitutes);
	     at++)
		if (!strcmp(name, substitutes[at].name))
			return substitutes[at].function;
	return NULL;
}
