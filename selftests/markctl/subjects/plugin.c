// SPDX-License-Identifier: GPL-2.0-only
/* A plug-in that takes a page fault at each call. */
#include <stddef.h>
#include <sys/mman.h>

void process(void);

static __attribute__((noipa)) void scribble(char *page)
{
	*page = 1;
}

void process(void)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	scribble(page);
	munmap(page, 1);
}
