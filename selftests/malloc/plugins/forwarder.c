// SPDX-License-Identifier: GPL-2.0-only
/* A preload that counts malloc() and free(), and forwards them to the next. */
#include <dlfcn.h>
#include <stdlib.h>

_Atomic int forwarded;

void *malloc(size_t bytes)
{
	static typeof(malloc) *next;

	next = next ?: dlsym(RTLD_NEXT, "malloc");
	forwarded++;
	return next(bytes);
}

void free(void *block)
{
	static typeof(free) *next;

	next = next ?: dlsym(RTLD_NEXT, "free");
	forwarded++;
	next(block);
}
