// SPDX-License-Identifier: MIT
/*
 * loop clean|churn|news|day: a 1 kHz SCHED_FIFO loop, until it is killed.
 *
 *   churn  Each cycle allocates and frees.
 *   news   Now and then it allocates at a new stack, and prints the time of that.
 *   day    After a second it allocates and frees once for each cycle of a day, with
 *          no sleep between. It prints a line before and after.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000L
#define PERIOD_NS 1000000
#define CYCLES_A_DAY 86400000

/* A prime, so that findings fall at every point between markctl's own wakings. */
#define NEWS_CYCLES 1013

static void *volatile kept;

static long now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void print_time(void)
{
	char line[32];

	if (write(STDOUT_FILENO, line,
		  snprintf(line, sizeof(line), "%ld\n", now_ns())) < 0)
		exit(1);
}

static __attribute__((noinline)) void allocate(long depth)
{
	if (depth)
		allocate(depth - 1);
	else
		kept = malloc(8);
	__asm__ volatile("");
}

static void churn(long times)
{
	while (times--) {
		allocate(0);
		free(kept);
	}
}

int main(int argc, char **argv)
{
	const struct sched_param param = { 10 };
	const char *mode = argc > 1 ? argv[1] : "clean";
	long next = now_ns();

	if (strcmp(mode, "day") != 0)
		sched_setscheduler(0, SCHED_FIFO, &param);
	for (long cycle = 1;; cycle++) {
		struct timespec due;

		next += PERIOD_NS;
		due = (struct timespec){ next / NS_PER_S, next % NS_PER_S };
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		if (!strcmp(mode, "churn")) {
			churn(1);
		} else if (!strcmp(mode, "news") && cycle % NEWS_CYCLES == 0) {
			print_time();
			allocate(cycle / NEWS_CYCLES);
		} else if (!strcmp(mode, "day") && cycle == 1000) {
			print_time();
			churn(CYCLES_A_DAY);
			print_time();
		}
	}
}
