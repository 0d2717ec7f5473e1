// SPDX-License-Identifier: MIT
/*
 * scope-cost WORKLOAD ROUNDS: repeats one thing, and prints the time of a round.
 * Built with -fsanitize=realtime, its scope is RealtimeSanitizer's.
 */
#include <mark/rt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define BODY __attribute__((noinline)) static void

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, inheriting;

BODY empty(void)
{
	__asm__ volatile("");
}

#ifdef SANITIZED
BODY scope(void) __attribute__((nonblocking))
{
	__asm__ volatile("");
}
#else
BODY scope(void)
{
	MARK_RT_SCOPE;

	__asm__ volatile("");
}
#endif

BODY lock_plain(void)
{
	pthread_mutex_lock(&plain);
	pthread_mutex_unlock(&plain);
}

BODY lock_inheriting(void)
{
	pthread_mutex_lock(&inheriting);
	pthread_mutex_unlock(&inheriting);
}

static const struct workload {
	const char *name;
	void (*body)(void);
	int priority;
} workloads[] = {
	{ "empty", empty, 0 },		 { "scope", scope, 0 },
	{ "real-time", lock_plain, 80 }, { "inheriting", lock_inheriting, 80 },
	{ "ordinary", lock_plain, 0 },
};

static void ask_for(int priority)
{
	const struct sched_param param = { priority };

	pthread_setschedparam(pthread_self(), SCHED_FIFO, &param);
}

/* Locks are followed once a process has had a real-time thread. */
static void *be_real_time(void *unused)
{
	ask_for(80);
	return NULL;
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_rounds(const struct workload *workload, long rounds)
{
	double start = now_ns();

	for (long done = 0; done < rounds; done++)
		workload->body();
	return (now_ns() - start) / (double)rounds;
}

int main(int argc, char **argv)
{
	const size_t count = sizeof(workloads) / sizeof(workloads[0]);
	pthread_mutexattr_t attr;
	pthread_t thread;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&inheriting, &attr);
	pthread_create(&thread, NULL, be_real_time, NULL);
	pthread_join(thread, NULL);
	for (size_t at = 0; argc == 3 && at < count; at++) {
		if (strcmp(argv[1], workloads[at].name))
			continue;
		if (workloads[at].priority)
			ask_for(workloads[at].priority);
		time_rounds(&workloads[at], 100);
		printf("%.2f\n", time_rounds(&workloads[at], atol(argv[2])));
		return 0;
	}
	return 2;
}
