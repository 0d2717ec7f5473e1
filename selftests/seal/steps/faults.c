// SPDX-License-Identifier: GPL-2.0-only
/* Steps that map memory and touch it. Sizes are in pages. */
#include <alloca.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "steps.h"

static struct {
	volatile char *start;
	size_t bytes;
} areas[8];
static int nr_areas;
static long faults_before;

static void add_area(void *start, size_t bytes)
{
	require(start && start != MAP_FAILED);
	areas[nr_areas].start = start;
	areas[nr_areas++].bytes = bytes;
}

STEP(map)
{
	size_t bytes = number(text) * getpagesize();

	add_area(mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		 bytes);
}

STEP(reserve)
{
	size_t bytes = number(text) * getpagesize();

	add_area(malloc(bytes), bytes);
}

/* More than any machine that runs this has. */
STEP(reserve_vast)
{
	add_area(mmap(NULL, (size_t)1 << 42, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
		 0);
}

STEP(touch)
{
	for (int area = 0; area < nr_areas; area++)
		for (size_t at = 0; at < areas[area].bytes; at += getpagesize())
			areas[area].start[at] = 1; /* touched here */
}

/* Faults that the kernel counts, but raises no event for. */
STEP(populate)
{
	require(!inline_syscall(SYS_madvise, (long)areas[0].start,
				(long)areas[0].bytes, MADV_POPULATE_WRITE));
}

STEP(sbrk)
{
	require(sbrk((intptr_t)number(text)) != (void *)-1);
}

STEP(discard)
{
	require(!madvise((char *)areas[0].start, areas[0].bytes,
			 MADV_DONTNEED));
	require(!areas[0].start[0]);
}

static volatile char *map_file(const char *path, int flags)
{
	void *page = mmap(NULL, 1, PROT_READ, flags, open(path, O_RDONLY), 0);

	require(page != MAP_FAILED);
	return page;
}

STEP(read_file)
{
	require(*map_file(text, MAP_PRIVATE));
}

STEP(share_file)
{
	map_file(text, MAP_SHARED);
}

/* One byte, that far down the stack. */
STEP(descend)
{
	volatile char *deep = alloca(number(text) * getpagesize());

	*deep = 1;
}

STEP(mlockall)
{
	require(!mlockall(MCL_CURRENT | MCL_FUTURE));
}

/* Says how many faults this thread has taken since the last such step. */
STEP(faults)
{
	struct rusage usage;
	char count[24];

	getrusage(RUSAGE_THREAD, &usage);
	snprintf(count, sizeof(count), "%ld",
		 usage.ru_minflt + usage.ru_majflt - faults_before);
	if (faults_before)
		say(count);
	faults_before = usage.ru_minflt + usage.ru_majflt;
}
