// SPDX-License-Identifier: MIT
/* What libmark-malloc does when it is loaded. */
#include <pthread.h>
#include <search.h>
#include <stddef.h>

#include "malloc/rebind.h"
#include "malloc/route.h"

/* glibc exports the lock on its list of streams, but declares it nowhere. */
void lock_streams(void) __asm__("_IO_list_lock");
void unlock_streams(void) __asm__("_IO_list_unlock");
void reset_streams_lock(void) __asm__("_IO_list_resetlock");

static int compare(const void *a, const void *b)
{
	return a != b;
}

/* Whether libc's calls come to us: not if we are loaded late, or shadowed. */
static bool in_control(void)
{
	void *tree = NULL;

	/* These make libc allocate and free, and do nothing else. */
	tsearch(NULL, &tree, compare);
	tdelete(NULL, &tree, compare);
	return route_in_use();
}

static __attribute__((constructor)) void start(void)
{
	if (!in_control())
		return;
	rebind_libc();
	/*
	 * fork() takes this lock after the handlers have locked the heaps, while
	 * its holder may wait for a stream whose holder waits in malloc(). Take
	 * it first: a later handler runs earlier.
	 */
	pthread_atfork(lock_streams, unlock_streams, reset_streams_lock);
}
