// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: waiter WAY
 *
 * A loop of 40 cycles of 10 ms, which waits in that way.
 */
#include <linux/futex.h>
#include <mark/rt.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "paced.h"

#define CYCLES 40

static const char *way;
static sem_t tick, ready;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int ticks, timer, epoll;
static sigset_t alarms;

static bool is(const char *name)
{
	return !strcmp(way, name);
}

static void *ticker(void *unused)
{
	for (;;) {
		sem_wait(&ready);
		sleep_until((now() / PERIOD_NS + 1) * PERIOD_NS);
		pthread_mutex_lock(&mutex);
		ticks++;
		pthread_mutex_unlock(&mutex);
		pthread_cond_signal(&changed);
		syscall(SYS_futex, &ticks, FUTEX_WAKE_PRIVATE, 1);
		sem_post(&tick);
	}
	return NULL;
}

static void await_ticker(int cycle)
{
	sem_post(&ready);
	if (is("semaphore"))
		sem_wait(&tick);
	while (is("futex") &&
	       __atomic_load_n(&ticks, __ATOMIC_ACQUIRE) == cycle)
		syscall(SYS_futex, &ticks, FUTEX_WAIT_PRIVATE, cycle, NULL);
	pthread_mutex_lock(&mutex);
	while (ticks == cycle)
		pthread_cond_wait(&changed, &mutex);
	pthread_mutex_unlock(&mutex);
}

static void await_timer(void)
{
	struct epoll_event event;
	uint64_t expirations;

	if (is("poll"))
		poll(&(struct pollfd){ timer, POLLIN, 0 }, 1, -1);
	if (is("epoll"))
		epoll_wait(epoll, &event, 1, -1);
	(void)!read(timer, &expirations, sizeof(expirations));
}

PLACE void callback(int64_t until)
{
	MARK_RT_SCOPE;

	spin_until(until);
}

PLACE void own_wait(int cycle)
{
	int64_t next = (now() / PERIOD_NS + 1) * PERIOD_NS;

	if (is("sleep")) {
		sleep_until(next);
	} else if (is("timerfd") || is("poll") || is("epoll")) {
		await_timer();
	} else if (is("signal")) {
		sigwaitinfo(&alarms, NULL);
	} else if (is("yield")) {
		sched_yield();
	} else if (is("scope")) {
		callback(now() + PERIOD_NS / 10);
		spin_until(next);
	} else {
		await_ticker(cycle);
	}
	__asm__ volatile("");
}

static void *loop(void *unused)
{
	const struct itimerspec often = { timespec_of(PERIOD_NS),
					  timespec_of(PERIOD_NS) };
	struct epoll_event event = { .events = EPOLLIN };
	timer_t alarm;

	if (is("yield"))
		reserve("loop", PERIOD_NS / 2, PERIOD_NS);
	else
		become("loop", 80, 0);
	timer = timerfd_create(CLOCK_MONOTONIC, 0);
	epoll = epoll_create1(0);
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event) ||
	    timer_create(CLOCK_MONOTONIC, NULL, &alarm) ||
	    timer_settime(alarm, 0, &often, NULL) ||
	    timerfd_settime(timer, 0, &often, NULL))
		err(1, "no timer");
	for (int cycle = 0; cycle < CYCLES; cycle++)
		own_wait(cycle);
	return NULL;
}

int main(int argc, char **argv)
{
	way = argv[1];
	sigaddset(&alarms, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarms, NULL);
	start(ticker);
	pthread_join(start(loop), NULL);
	return 0;
}
