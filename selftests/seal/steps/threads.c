// SPDX-License-Identifier: GPL-2.0-only
/* Steps for the less usual ways to start, end and wait for a thread. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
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
