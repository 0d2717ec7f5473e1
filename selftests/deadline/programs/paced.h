/* SPDX-License-Identifier: GPL-2.0-only */
/* What the programs that have a loop share. */
#ifndef PACED_H
#define PACED_H

#include <err.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L
#define PERIOD_NS (10 * MS)

#define PLACE static __attribute__((noinline, noclone))

static inline int64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline int64_t now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / (1000 * MS), ns % (1000 * MS) };
}

static inline __attribute__((always_inline)) void sleep_until(int64_t ns)
{
	const struct timespec time = timespec_of(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL))
		;
}

static inline __attribute__((always_inline)) void spin_until(int64_t ns)
{
	while (now() < ns)
		for (volatile int turn = 0; turn < 1000; turn++)
			;
}

/* A @cpu beyond the last is the first. Without privilege the priority is refused. */
static inline void become(const char *name, int priority, int cpu)
{
	const struct sched_param param = { priority };
	cpu_set_t set;

	pthread_setname_np(pthread_self(), name);
	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	sched_setaffinity(0, sizeof(set), &set);
	if (priority)
		pthread_setschedparam(pthread_self(), SCHED_FIFO, &param);
}

static inline void reserve(const char *name, int64_t runtime, int64_t period)
{
	const struct {
		uint32_t size, policy;
		uint64_t flags, nice_and_priority, runtime, deadline, period;
	} wanted = { sizeof(wanted), SCHED_DEADLINE, 0,	    0,
		     runtime,	     period,	     period };

	pthread_setname_np(pthread_self(), name);
	if (syscall(SYS_sched_setattr, 0, &wanted, 0))
		err(1, "sched_setattr");
}

static inline pthread_t start(void *(*function)(void *unused))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		errx(1, "no thread");
	return thread;
}

#endif /* PACED_H */
