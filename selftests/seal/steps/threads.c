// SPDX-License-Identifier: GPL-2.0-only
/* Steps for the less usual ways to start, end and wait for a thread. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <threads.h>

#include "steps.h"

static sem_t started, released;
static pthread_t thread;
static void *volatile kept;
static tss_t key;

/* Its teardown frees a block. */
static int linger(void *way)
{
	tss_set(key, malloc(1));
	sem_post(&started);
	sem_wait(&released);
	if (!strcmp(way, "exit"))
		thrd_exit(-7);
	return -7;
}

STEP(c11_start)
{
	sem_init(&started, 0, 0);
	sem_init(&released, 0, 0);
	require(tss_create(&key, free) == thrd_success);
	require(thrd_create(&thread, linger, (char *)text) == thrd_success);
	sem_wait(&started);
}

STEP(c11_join)
{
	int result;

	sem_post(&released);
	require(thrd_join(thread, &result) == thrd_success && result == -7);
}

STEP(try_join)
{
	sem_post(&released);
	while (pthread_tryjoin_np(thread, NULL))
		usleep(1000);
}

static void *allocate_once(void *unused)
{
	kept = malloc(1);
	free(kept);
	return NULL;
}

/* That many threads, one after another. */
STEP(requests)
{
	for (size_t left = number(text); left; left--)
		require(!pthread_create(&thread, NULL, allocate_once, NULL) &&
			!pthread_join(thread, NULL));
}

/* As an audio library does it: with a real-time policy, or failing that without. */
STEP(realtime_thread)
{
	const struct sched_param param = { 10 };
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attr, SCHED_FIFO);
	pthread_attr_setschedparam(&attr, &param);
	require(!pthread_create(&thread, &attr, allocate_once, NULL) ||
		!pthread_create(&thread, NULL, allocate_once, NULL));
	require(!pthread_join(thread, NULL));
}

/* Asks for SCHED_FIFO in the way named, and goes on if that is refused. */
STEP(ask)
{
	const struct sched_param param = { 10 };
	const uint32_t attr[12] = { sizeof(attr), SCHED_FIFO, [5] = 10 };

	if (!strcmp(text, "pthread"))
		pthread_setschedparam(pthread_self(), SCHED_FIFO, &param);
	else if (!strcmp(text, "setattr"))
		syscall(SYS_sched_setattr, 0, attr, 0);
	else
		sched_setscheduler(0, SCHED_FIFO, &param);
}

static void on_timer(union sigval unused)
{
	pthread_setname_np(pthread_self(), "timer");
	kept = malloc(33);
	sem_post(&started);
}

/* A thread that libc makes by itself. */
STEP(timer_thread)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = on_timer };
	const struct itimerspec soon = { .it_value.tv_nsec = 1 };
	timer_t timer;

	sem_init(&started, 0, 0);
	require(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
		!timer_settime(timer, 0, &soon, NULL));
	sem_wait(&started);
}

static void allocate_in_handler(int number)
{
	kept = malloc(1);
	sem_post(&released);
}

/* The timer most likely fires during the join. */
STEP(interrupted_join)
{
	signal(SIGALRM, allocate_in_handler);
	ualarm(100000, 0);
	require(!pthread_join(thread, NULL));
}

static void *free_own_handle(void *unused)
{
	munmap(kept, 1);
	sem_post(&started);
	return NULL;
}

/* That many threads, each of which runs at once and frees where its handle is. */
STEP(self_freeing)
{
	const struct sched_param param = { .sched_priority = 10 };
	pthread_attr_t attr;

	pthread_attr_init(&attr);
	pthread_attr_setdetachstate(&attr, PTHREAD_CREATE_DETACHED);
	pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attr, SCHED_FIFO);
	pthread_attr_setschedparam(&attr, &param);
	for (size_t left = number(text); left; left--) {
		pthread_t *handle = mmap(NULL, 1, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		kept = handle;
		require(!pthread_create(handle, &attr, free_own_handle, NULL));
		sem_wait(&started);
	}
}

static void *idle_in_real_time(void *unused)
{
	const struct sched_param param = { .sched_priority = 10 };

	require(!inline_syscall(SYS_sched_setscheduler, 0, SCHED_FIFO,
				(long)&param));
	pause();
	return NULL;
}

/* A real-time thread from libc's own pthread_create(), as RTLD_DEEPBIND gives. */
STEP(hidden_thread)
{
	typeof(pthread_create) *create =
		dlsym(dlopen("libc.so.6", RTLD_LAZY), "pthread_create");

	require(!create(&thread, NULL, idle_in_real_time, NULL));
}
