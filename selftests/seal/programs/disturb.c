// SPDX-License-Identifier: GPL-2.0-only
/*
 * disturb seal|mlockall fork|system|spawn|compact MIB: holds its memory in the
 * way named, while one thread writes all of it and another makes that
 * disturbance. Prints the writer's faults, and how many pages moved.
 */
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <mark.h>

#include "abi/system.h"
#include "seeded.h"

#define ALLOWED "/proc/sys/vm/compact_unevictable_allowed"

static char data[256 << 10], *heap;
static size_t heap_bytes;
static _Atomic long passes, faults;
static _Atomic bool started;

static void *write_for_ever(void *unused)
{
	long before;

	while (!started)
		usleep(1000);
	for (before = thread_faults();; passes++) {
		touch_pages(heap, heap_bytes);
		touch_pages(data, sizeof(data));
		faults = thread_faults() - before;
	}
	return NULL;
}

static void await_whole_pass(void)
{
	for (long goal = passes + 2; passes < goal;)
		usleep(1000);
}

static int disturb(const char *how)
{
	static char *const argv[] = { "true", NULL };
	pid_t child;

	if (!strcmp(how, "system"))
		return system("true");
	if (!strcmp(how, "compact"))
		return write_file("/proc/sys/vm/compact_memory", "1");
	if (!strcmp(how, "spawn"))
		return posix_spawnp(&child, "true", NULL, NULL, argv, environ) ?:
			       wait_for(child);
	child = fork();
	if (!child)
		_exit(execvp("true", argv));
	return wait_for(child);
}

/* Frames are handed out upwards or downwards, so fill on both sides. */
static void scatter_heap(void)
{
	const size_t spare = MIB(96) + 2 * heap_bytes;
	char *before = fill_private(spare), *after;

	touch_pages(heap, heap_bytes);
	after = fill_private(spare);
	make_holes(before, spare);
	make_holes(after, spare);
}

/* Notes where each page is, and returns how many were elsewhere before. */
static long count_moves(uint64_t *frames)
{
	long moved = 0;

	for (size_t page = 0; PAGES(page) < heap_bytes; page++) {
		uint64_t frame = frame_of(heap + PAGES(page));

		moved += frames[page] != frame;
		frames[page] = frame;
	}
	return moved;
}

int main(int argc, char **argv)
{
	bool compact = !strcmp(argv[2], "compact");
	int rounds = compact ? seeded_rounds(3, 10) : 3;
	char allowed[8] = "";
	uint64_t *frames;
	pthread_t writer;
	int error = 0;

	/* So that a fault stands for one page, and compaction has work to do. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	heap_bytes = MIB(strtoul(argv[3], NULL, 10));
	heap = mark_alloc(mark_default_pool(), heap_bytes);
	frames = map_shared(heap_bytes / PAGES(1) * sizeof(*frames));
	if (compact) {
		scatter_heap();
		read_file(ALLOWED, allowed, sizeof(allowed));
		error = write_file(ALLOWED, "1");
	}
	if (error || pthread_create(&writer, NULL, write_for_ever, NULL) ||
	    (strcmp(argv[1], "seal") ? mlockall(MCL_CURRENT | MCL_FUTURE) :
				       mark_seal(0)))
		return 1;
	started = true;
	await_whole_pass();
	count_moves(frames);
	for (; rounds && !error; rounds--) {
		error = disturb(argv[2]);
		await_whole_pass();
	}
	printf("%ld %ld\n", faults, count_moves(frames));
	return error || (compact && write_file(ALLOWED, allowed));
}
