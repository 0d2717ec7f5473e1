// SPDX-License-Identifier: GPL-2.0-only
/* The seeded scheduler. Threads hand the turn to one another by semaphores. */
#include "scheduler.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>

#include "seeded.h"

#define MAIN SCHEDULER_WORKERS_MAX

static struct schedule plan;
static sem_t turns[MAIN + 1];
static bool finished[MAIN];
static uint64_t switch_odds, steps_to_stall;
static int last_worker;
static pthread_key_t finishing;

static __thread int me = MAIN;
static __thread void (*own_script)(void);

static bool all_finished(int from)
{
	return !memchr(finished + from, false, plan.workers - from);
}

static void switch_to(int thread)
{
	bool returns = me == MAIN || !finished[me];

	if (thread == me)
		return;
	if (me != MAIN)
		last_worker = me;
	sem_post(&turns[thread]);
	if (returns)
		sem_wait(&turns[me]);
}

static bool is_stalled(int worker)
{
	return plan.stall_within && !worker && !steps_to_stall &&
	       !all_finished(1);
}

static int pick_worker(void)
{
	int worker;

	if (plan.holds_lock && plan.holds_lock())
		return me == MAIN ? last_worker : me;
	if (all_finished(0))
		return MAIN;
	do
		worker = seeded_below(plan.random, plan.workers);
	while (finished[worker] || is_stalled(worker));
	return worker;
}

void scheduler_resume(void)
{
	switch_to(pick_worker());
}

void scheduler_set_script(void (*script)(void))
{
	own_script = script;
}

void scheduler_step(void)
{
	void (*script)(void) = own_script;

	if (script) {
		own_script = NULL;
		script();
		own_script = script;
	}
	if (me == MAIN)
		return;
	if (!me && steps_to_stall)
		steps_to_stall--;
	if (plan.interlude && !seeded_below(plan.random, plan.interlude_odds))
		switch_to(MAIN);
	else if (is_stalled(me) || !seeded_below(plan.random, switch_odds))
		switch_to(pick_worker());
}

static void finish(void *unused __attribute__((unused)))
{
	finished[me] = true;
	switch_to(pick_worker());
	me = MAIN;
}

static void *work(void *number)
{
	me = (intptr_t)number;
	sem_wait(&turns[me]);
	pthread_setspecific(finishing, &plan);
	plan.work(me);
	return NULL;
}

void scheduler_run(const struct schedule *schedule)
{
	pthread_t threads[MAIN];

	plan = *schedule;
	switch_odds = 2 << seeded_below(plan.random, 8);
	if (plan.stall_within)
		steps_to_stall =
			1 + seeded_below(plan.random, plan.stall_within);
	sem_init(&turns[MAIN], 0, 0);
	for (intptr_t i = 0; i < plan.workers; i++) {
		finished[i] = false;
		sem_init(&turns[i], 0, 0);
		if (pthread_create(&threads[i], NULL, work, (void *)i))
			errx(1, "cannot start a thread");
	}
	for (switch_to(0); !all_finished(0); scheduler_resume())
		if (!plan.interlude())
			plan.interlude = NULL;
	for (int i = 0; i < plan.workers; i++)
		pthread_join(threads[i], NULL);
}

static __attribute__((constructor)) void set_up(void)
{
	cpu_set_t one = {};

	/* A switch within one CPU is many times faster. */
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_key_create(&finishing, finish);
}
