// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: shaped SHAPE
 *
 * Loops whose cycles are hard to tell. Whatever is slow in them takes 1.5 s.
 */
#include <mark/delay.h>
#include <mark/rt.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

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
	if (is("retry") || is("late-retry"))
		retry();
	while (is("endless-retry"))
		retry();
	if (is("hang-after-sleep"))
		usleep(1000);
	if (is("parked"))
		sem_wait(&tick);
	while (is("hang") || is("hang-after-sleep"))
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
	const int count = is("late-retry") ? 4 * CYCLES : CYCLES;

	for (int cycle = 0; cycle < count; cycle++) {
		if (is("copied"))
			TWICE(sleep_until(now() + PERIOD_NS));
		else
			pause_for(PERIOD_NS);
		if (is("two-waits"))
			usleep(1000);
		if (is("slow-scope") || is("namesake"))
			callback(is("slow-scope") && cycle == CYCLES / 2);
		if (cycle == count - 4)
			misbehave();
		if (cycle == count - 1 && is("slow-last"))
			slow();
		if (cycle == count - 1 && is("sleepy-last"))
			sleep_until(now() + SLOW_NS);
		if (cycle == 3 && is("late-poller"))
			break;
	}
}

PLACE void run_other_cycles(void)
{
	for (int cycle = 0; cycle < 4 * CYCLES; cycle++)
		usleep(10000);
}

/* Its last wait does not sleep, as the cycle before that is slow. */
PLACE void fall_behind(void)
{
	const struct itimerspec pace = { timespec_of(PERIOD_NS),
					 timespec_of(PERIOD_NS) };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t ticks;

	timerfd_settime(timer, 0, &pace, NULL);
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		if (is("behind-read"))
			sink += read(timer, &ticks, sizeof(ticks));
		else if (is("behind-raw"))
			syscall(SYS_read, timer, &ticks, sizeof(ticks));
		else if (is("behind-semaphore"))
			sem_wait(&tick);
		else
			eventfd_read(timer, &ticks);
		if (cycle != CYCLES - 2)
			continue;
		sem_post(&tick);
		slow();
	}
}

/* Most of its sleeps are elsewhere, and none of them is long. */
PLACE void run_marked_cycles(void)
{
	struct mark_period period;

	mark_period_init(&period, PERIOD_NS);
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		mark_period_wait(&period);
		for (int i = 0; i < (cycle == CYCLES / 2 ? 30 : 3); i++)
			usleep(cycle == CYCLES / 2 ? SLOW_NS / 30000 : 100);
	}
}

static void *loop(void *unused)
{
	become("loop", 80, 0);
	if (!strncmp(shape, "behind", 6)) {
		fall_behind();
		return NULL;
	}
	if (is("late-retry"))
		run_other_cycles();
	if (is("slow-ends"))
		slow();
	for (int cycle = 0; is("slow-first") && cycle < CYCLES; cycle++) {
		sem_wait(&tick);
		if (!cycle)
			slow();
	}
	if (is("marked"))
		run_marked_cycles();
	else
		run_cycles();
	if (is("resigns"))
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	if (is("slow-ends") || is("phases") || is("resigns") ||
	    is("late-poller"))
		slow();
	if (is("phases"))
		run_other_cycles();
	return NULL;
}

static void *poller(void *unused)
{
	become(is("namesake") ? "loop" : "poller", 10, 0);
	slow();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	shape = argv[1];
	signal(SIGINT, hear);
	if (is("hang") || is("hang-after-sleep"))
		signal(SIGTERM, hear);
	pthread_mutex_lock(&mutex);
	thread = start(loop);
	for (int cycle = 0; is("behind-semaphore") && cycle < CYCLES; cycle++) {
		pause_for(PERIOD_NS);
		sem_post(&tick);
	}
	if (is("parked")) {
		pause_for(2 * SLOW_NS);
		return 0;
	}
	if (is("poller") || is("namesake"))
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
