// SPDX-License-Identifier: MIT
/*
 * Preloaded ahead of a profiler, this starts after it and ends before it. So it
 * times the program and the samples, and not the profiler's own set-up. It
 * prints "START,END CPU_NS" to descriptor 3.
 */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double start;
static double start_cpu;

/* Lua seeds its hashes with this, and every run must do the same work. */
time_t time(time_t *now)
{
	if (now)
		*now = 0;
	return 0;
}

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The parent is perf, which writes the samples out, or a shell that waits. */
static double cpu_seconds(void)
{
	clockid_t parent;

	clock_getcpuclockid(getppid(), &parent);
	return seconds(CLOCK_PROCESS_CPUTIME_ID) + seconds(parent);
}

static __attribute__((constructor)) void begin(void)
{
	start = seconds(CLOCK_MONOTONIC);
	start_cpu = cpu_seconds();
}

static __attribute__((destructor)) void finish(void)
{
	dprintf(3, "%.6f,%.6f %.0f\n", start, seconds(CLOCK_MONOTONIC),
		(cpu_seconds() - start_cpu) * 1e9);
}
