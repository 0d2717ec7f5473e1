// SPDX-License-Identifier: MIT
/*
 * Preloaded ahead of a profiler, this starts after it and ends before it. So it
 * times the program and the samples, and not the profiler's own set-up.
 */
#include <stdio.h>
#include <time.h>

static struct timespec start;

static __attribute__((constructor)) void begin(void)
{
	clock_gettime(CLOCK_MONOTONIC, &start);
}

static __attribute__((destructor)) void finish(void)
{
	struct timespec end;

	clock_gettime(CLOCK_MONOTONIC, &end);
	/* Descriptor 3, since some programs close their standard error. */
	dprintf(3, "%ld.%09ld,%ld.%09ld\n", start.tv_sec, start.tv_nsec,
		end.tv_sec, end.tv_nsec);
}
