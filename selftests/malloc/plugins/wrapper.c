// SPDX-License-Identifier: GPL-2.0-only
/* A second preload, which wraps mmap() and allocates while it does. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>

void *mmap(void *address, size_t bytes, int prot, int flags, int fd, off_t at)
{
	typeof(mmap) *next = dlsym(RTLD_NEXT, "mmap");

	free(malloc(1 << 20));
	return next(address, bytes, prot, flags, fd, at);
}
