// SPDX-License-Identifier: MIT
/*
 * usage: cycle [loop|gaps]
 *
 * What a seal costs a clean 1 kHz loop, and what it costs another process's page
 * faults. For a guest with one CPU, in which a nanosecond is an instruction.
 * With an argument it is only that loop, or prints what a cycle of such a one costs.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mark.h>

#include "bench.h"

#define CYCLES 201
#define FAULTS 201

/* Longer than two readings of the clock, and shorter than any interrupt. */
#define GAP_NS 500

static _Noreturn void loop(const char *policy, bool pauses)
{
	const struct sched_param priority = { 80 };
	const struct timespec period = { .tv_nsec = 1000000 };

	if (policy && (setenv("MARK_LATE", policy, 1) || mark_seal(0)))
		_exit(1);
	if (sched_setscheduler(0, SCHED_FIFO, &priority))
		_exit(1);
	if (pauses)
		raise(SIGSTOP);
	for (;;)
		clock_nanosleep(CLOCK_MONOTONIC, 0, &period, NULL);
}

static int by_value(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static double median(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return (double)values[count / 2];
}

/* Spins below the loop. Most of the gaps in its own time are the loop's cycles. */
static double cycle_cost(void)
{
	uint64_t gaps[CYCLES] = { 0 }, before = bench_now_ns();

	for (size_t count = 0; count < CYCLES;) {
		uint64_t now = bench_now_ns();

		if (now - before > GAP_NS)
			gaps[count++] = now - before;
		before = now;
	}
	return median(gaps, CYCLES);
}

static double fault_cost(void)
{
	size_t page = getpagesize();
	const char *pages = mmap(NULL, FAULTS * page, PROT_READ,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t times[FAULTS];

	if (pages == MAP_FAILED)
		exit(1);
	for (size_t i = 0; i < FAULTS; i++) {
		uint64_t before = bench_now_ns();

		bench_keep(pages[i * page]);
		times[i] = bench_now_ns() - before;
	}
	return median(times, FAULTS);
}

struct costs {
	double cycle;
	double fault;
};

static struct costs measure(const char *policy)
{
	pid_t child = fork();
	struct costs costs;
	int status;

	if (!child)
		loop(policy, true);
	if (waitpid(child, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
		exit(1);
	costs.fault = fault_cost();
	kill(child, SIGCONT);
	costs.cycle = cycle_cost();
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return costs;
}

int main(int argc, char **argv)
{
	struct costs alone, plain;

	if (argc > 1 && !strcmp(argv[1], "loop"))
		loop(NULL, false);
	if (argc > 1)
		return printf("%.0f\n", cycle_cost()) < 0;
	alone = measure(NULL);
	plain = measure("fail");
	bench_report("cycle", "added", "mark_seal", "instructions",
		     plain.cycle - alone.cycle);
	bench_report("cycle", "added", "with abort", "instructions",
		     measure("abort").cycle - alone.cycle);
	bench_report("bystander", "page fault", "alone", "instructions",
		     alone.fault);
	bench_report("bystander", "page fault", "mark_seal", "instructions",
		     plain.fault);
	return 0;
}
