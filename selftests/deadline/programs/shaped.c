// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: shaped SHAPE
 *
 * Loops whose cycles are hard to tell. Whatever is slow in them takes 1.5 s.
 */
#include <mark/rt.h>
#include <semaphore.h>
#include <signal.h>

#include "paced.h"

#define CYCLES 40
#define SLOW_NS (1500 * MS)

static const char *shape;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile sig_atomic_t told;
static volatile int sink;
static sem_t tick;

static bool is(const char *name)
{
	return !strcmp(shape, name);
}

static void hear(int number)
{
	told = true;
}

PLACE void slow(void)
{
	spin_until(now() + SLOW_NS);
}

PLACE void pause_for(int64_t ns)
{
	sleep_until(now() + ns);
	sink++;
}

PLACE void retry(void)
{
	for (int64_t end = now() + SLOW_NS; now() < end;)
		usleep(5000);
}

PLACE void callback(bool is_slow)
{
	MARK_RT_SCOPE;

	if (is_slow)
		slow();
}

static void misbehave(void)
{
	if (is("retry"))
		retry();
	while (is("hang"))
		if (told)
			pthread_exit(NULL);
	if (is("deadlock"))
		pthread_mutex_lock(&mutex);
	if (is("shutdown") || is("survivor")) {
		kill(getpid(), SIGINT);
		pause_for(PERIOD_NS);
		slow();
	}
}

/* The compiler's copies of a call are made by hand, on one line. */
#define TWICE(call)   \
	do {          \
		call; \
		call; \
	} while (0)

PLACE void run_cycles(void)
{
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		if (is("copied"))
			TWICE(sleep_until(now() + PERIOD_NS));
		else
			pause_for(PERIOD_NS);
		if (is("two-waits"))
			usleep(1000);
		if (is("slow-scope"))
			callback(cycle == CYCLES / 2);
		if (cycle == CYCLES - 4)
			misbehave();
	}
}

PLACE void run_other_cycles(void)
{
	for (int cycle = 0; cycle < 4 * CYCLES; cycle++)
		usleep(10000);
}

static void *loop(void *unused)
{
	become("loop", 80, 0);
	if (is("slow-ends"))
		slow();
	for (int cycle = 0; is("slow-first") && cycle < CYCLES; cycle++) {
		sem_wait(&tick);
		if (!cycle)
			slow();
	}
	run_cycles();
	if (is("slow-ends") || is("phases"))
		slow();
	if (is("phases"))
		run_other_cycles();
	return NULL;
}

static void *poller(void *unused)
{
	become("poller", 10, 0);
	slow();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	shape = argv[1];
	signal(SIGINT, hear);
	if (is("hang"))
		signal(SIGTERM, hear);
	pthread_mutex_lock(&mutex);
	thread = start(loop);
	if (is("poller"))
		pthread_join(start(poller), NULL);
	for (int cycle = 0; is("slow-first") && cycle < CYCLES; cycle++) {
		sleep_until(now() + (cycle == 1 ? SLOW_NS : 0) +
			    (cycle ? PERIOD_NS : SLOW_NS));
		sem_post(&tick);
	}
	pthread_join(thread, NULL);
	if (is("survivor"))
		sleep_until(now() + 2 * SLOW_NS);
	return 0;
}
