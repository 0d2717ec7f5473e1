// SPDX-License-Identifier: MIT
/*
 * A 1 kHz servo that shares a lock with a logger, on one CPU with a camera. With the
 * argument "inherit", the lock inherits priority.
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define US INT64_C(1000)
#define MS (1000 * US)
#define SECOND (1000 * MS)

static pthread_mutex_t lock;
static double position;

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* Sleeps until @early before the next multiple of @period. */
static void wait_for(int64_t period, int64_t early)
{
	int64_t due = ((now() + early) / period + 1) * period - early;
	const struct timespec time = { due / SECOND, due % SECOND };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void work_for(int64_t time)
{
	for (int64_t end = now() + time; now() < end;)
		;
}

static void become(const char *name, int priority)
{
	const struct sched_param param = { .sched_priority = priority };

	pthread_setname_np(pthread_self(), name);
	if (priority)
		pthread_setschedparam(pthread_self(), SCHED_FIFO, &param);
}

static void *logger(void *unused)
{
	become("logger", 0);
	for (;;) {
		wait_for(20 * MS, 200 * US);
		pthread_mutex_lock(&lock);
		work_for(400 * US);
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void *camera(void *unused)
{
	become("camera", 50);
	for (;;) {
		wait_for(100 * MS, 100 * US);
		work_for(5 * MS);
	}
	return NULL;
}

static void *servo(void *unused)
{
	become("servo", 80);
	for (int cycle = 0; cycle < 1500; cycle++) {
		wait_for(MS, 0);
		pthread_mutex_lock(&lock);
		position += 0.01;
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_mutexattr_t kind;
	pthread_t thread;
	cpu_set_t one;

	pthread_mutexattr_init(&kind);
	if (argc > 1 && !strcmp(argv[1], "inherit"))
		pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&lock, &kind);

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_create(&thread, NULL, logger, NULL);
	pthread_create(&thread, NULL, camera, NULL);
	pthread_create(&thread, NULL, servo, NULL);
	pthread_join(thread, NULL);
	printf("position %.0f\n", position);
	return 0;
}
