// SPDX-License-Identifier: MIT
/*
 * Stands in for the entry points of an allocator that our pool has displaced.
 *
 * A program may give a block of jemalloc's mallocx() to free(), or one of malloc()
 * to sdallocx(). Likewise, libmark-malloc defines only the basic forms of new and
 * delete, so the array, sized and nothrow forms would still be that allocator's. A
 * block must never cross between the two, so these are made of the standard calls.
 * jemalloc's flags that choose an arena or a cache then mean nothing.
 */
#include "run/intercept/imports.h"

#include <dlfcn.h>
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

static void *new_aligned_or_null(size_t size, size_t align)
{
	return memalign(align, size);
}

/* @name is mangled: "_Zn" begins a form of new, and "_Zd" a form of delete. */
static void *substitute_operator(const char *name)
{
	bool aligned = strstr(name, "align_val_t");

	if (!strncmp(name, "_Zd", 3))
		return free;
	if (strstr(name, "nothrow"))
		return aligned ? (void *)new_aligned_or_null : (void *)malloc;
	return dlsym(RTLD_NEXT, aligned ? "_ZnwmSt11align_val_t" : "_Znwm");
}

void *substitute_for(const char *name)
{
	if (*name == '_')
		return substitute_operator(name);
	if (!strcmp(name, "mallocx"))
		return allocate;
	if (!strcmp(name, "rallocx"))
		return reallocate;
	/* xallocx() may always decline to resize, and returns the size as it is. */
	if (!strcmp(name, "xallocx") || !strcmp(name, "sallocx"))
		return malloc_usable_size;
	if (!strcmp(name, "dallocx") || !strcmp(name, "sdallocx"))
		return free;
	return NULL;
}
