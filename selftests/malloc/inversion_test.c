// SPDX-License-Identifier: GPL-2.0-only
/*
 * On one CPU, a thread of low priority that has the lock of a slim heap does not
 * make one of high priority wait in malloc for one in between.
 *
 * Runs on: 6.12 debug
 */
#include "common.h"

#include <semaphore.h>
#include <time.h>

MARK_CONFIG(.heap_kind = MARK_KIND_SLIM);

static sem_t locked;
static bool high_called, high_returned, spinner_gave_up;

static void *low(void *unused __attribute__((unused)))
{
	default_heap()->kind->lock(default_heap());
	sem_post(&locked);
	while (!MARK_READ(high_called))
		;
	default_heap()->kind->unlock(default_heap());
	return NULL;
}

static void *middle(void *gate)
{
	clock_t end;

	sem_wait(gate);
	end = clock() + CLOCKS_PER_SEC / 2;
	while (!MARK_READ(high_returned) && clock() < end)
		;
	MARK_WRITE(spinner_gave_up, !MARK_READ(high_returned));
	return NULL;
}

static pthread_t start(void *(*fn)(void *), void *argument, int priority)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setinheritsched(&attr, PTHREAD_EXPLICIT_SCHED);
	pthread_attr_setschedpolicy(&attr, SCHED_FIFO);
	pthread_attr_setschedparam(&attr, &(struct sched_param){ priority });
	if (pthread_create(&thread, &attr, fn, argument))
		abort();
	return thread;
}

/* Returns whether the thread of high priority had to outwait the spinner. */
static bool is_inverted(void)
{
	pthread_t spinner, holder;
	cpu_set_t one = {};
	sem_t gate;

	CPU_SET(0, &one);
	if (sched_setaffinity(0, sizeof(one), &one) ||
	    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 30 }))
		abort();
	sem_init(&locked, 0, 0);
	sem_init(&gate, 0, 0);
	spinner = start(middle, &gate, 20);
	holder = start(low, NULL, 10);
	sem_wait(&locked);
	sem_post(&gate);
	MARK_WRITE(high_called, true);
	free(memalign(64, 100));
	MARK_WRITE(high_returned, true);
	pthread_join(spinner, NULL);
	pthread_join(holder, NULL);
	return spinner_gave_up;
}

TEST(holder_inherits_the_priority_of_a_waiter)
{
	ASSERT_FALSE(is_inverted());
}

TEST(a_plain_mutex_would_invert)
{
	pthread_mutex_init(&default_heap()->lock.lock.mutex, NULL);
	ASSERT_TRUE(is_inverted());
}

TEST_HARNESS_MAIN
