// SPDX-License-Identifier: GPL-2.0-only
/* Steps that allocate and free. */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "steps.h"

static void *volatile kept;

STEP(malloc)
{
	kept = malloc(number(text));
	require(kept);
}

STEP(calloc)
{
	kept = calloc(1, number(text));
	require(kept);
}

STEP(strdup)
{
	kept = strdup(text);
	require(kept);
}

STEP(free)
{
	free(kept);
	kept = NULL;
}

STEP(refused)
{
	kept = malloc(number(text));
	require(!kept);
}

/* For a seal that comes in its own time, under the policy fail. */
STEP(until_refused)
{
	while ((kept = malloc(1)))
		usleep(2000);
}

/* Seven allocations. */
STEP(every_way)
{
	void *block;

	kept = realloc(kept, 100);
	kept = reallocarray(kept, 10, 20);
	kept = aligned_alloc(64, 64);
	kept = memalign(64, 1);
	kept = valloc(1);
	kept = pvalloc(1);
	require(!posix_memalign(&block, 64, 1));
	kept = block;
}

/* That many blocks of 1000 bytes. */
STEP(leak)
{
	for (size_t left = number(text); left; left--) {
		kept = malloc(1000);
		require(kept);
	}
}

STEP(churn)
{
	for (size_t left = number(text); left; left--) {
		kept = malloc(1000);
		free(kept);
	}
}

static __attribute__((noinline)) void branch(size_t depth)
{
	if (!depth) {
		kept = malloc(1);
		return;
	}
	branch(depth - 1);
	__asm__ volatile("nop");
	branch(depth - 1);
	__asm__ volatile("");
}

/* 2^N allocations, each by a stack of its own. */
STEP(stacks)
{
	branch(number(text));
}

static void allocate_at_exit(void)
{
	kept = malloc(77);
	require(kept);
}

STEP(atexit)
{
	atexit(allocate_at_exit);
}

/* Ends the program by a call of exit() from within libc. */
STEP(errx)
{
	errx(0, "ending");
}

STEP(scope)
{
	void (*edge)(void) = dlsym(RTLD_DEFAULT, number(text) ?
							 "mark_no_alloc_enter" :
							 "mark_no_alloc_leave");

	edge();
}

STEP(dlopen)
{
	require(dlopen(text, RTLD_NOW));
}

STEP(deepbind)
{
	require(dlopen(text, RTLD_NOW | RTLD_DEEPBIND));
}

/* Loads a copy of plugin.so that has no name left by the time that markctl reports. */
STEP(load_hidden)
{
	int fd = memfd_create("hidden", 0);
	char path[32];

	require(sendfile(fd, open(text, O_RDONLY), NULL, 1 << 30) > 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	require(dlopen(path, RTLD_NOW) && !close(fd));
}

STEP(unlink)
{
	require(!unlink(text));
}

STEP(chdir)
{
	require(!chdir(text));
}

STEP(dlmopen)
{
	require(dlmopen(LM_ID_NEWLM, text, RTLD_NOW));
}

STEP(load_and_unload)
{
	require(!dlclose(dlopen(text, RTLD_NOW)));
}
