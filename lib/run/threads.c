// SPDX-License-Identifier: MIT
/* Follows the program's threads: their start, their names and their end. */
#include "run/threads.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <threads.h>
#include <time.h>

#include "run/channel.h"
#include "run/check.h"
#include "run/events.h"
#include "run/helper.h"
#include "run/libc.h"
#include "run/selection.h"
#include "run/std_thread.h"
#include "run/watcher.h"
#include "seal/faults.h"

#define MAX_STARTING 128

/* Carries a routine to its new thread, as an allocation might be refused. */
struct start {
	routine_function *_Atomic routine;
	void *argument;
};

static struct start starts[MAX_STARTING];
static _Atomic unsigned int nr_live = 1;

static void review(pid_t tid)
{
	if (selection_by_name()) {
		CHECK_WORK;

		selection_review(tid);
	}
}

void threads_tear_down(void *unused)
{
	bool first = !activity.ending;

	activity.ending = true;
	mark_faults_excused = true;
	if (first && recording() && record->policy) {
		CHECK_WORK;

		if (selection_by_name() && selection_review(own_tid()))
			refuse(SELECTION_MISSED);
		selection_drop(own_tid());
	}
}

void threads_ending(void *unused)
{
	threads_tear_down(NULL);
	if (!--nr_live)
		helper_stop();
}

static void *start_thread(void *data)
{
	struct start *start = data;
	routine_function *routine = start->routine;
	void *argument = start->argument, *result;

	start->routine = NULL;
	std_thread_follow(routine, argument);
	review(own_tid());
	pthread_cleanup_push(threads_ending, NULL);
	result = routine(argument);
	pthread_cleanup_pop(true);
	return result;
}

static struct start *claim_start(routine_function *routine)
{
	const struct timespec pause = { .tv_nsec = 100000 };

	for (;; nanosleep(&pause, NULL)) {
		for (struct start *at = starts; at < starts + MAX_STARTING;
		     at++) {
			routine_function *none = NULL;

			if (atomic_compare_exchange_strong(&at->routine, &none,
							   routine))
				return at;
		}
	}
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
			    routine_function *routine, void *argument)
{
	struct start *start = claim_start(routine);
	int error;

	start->argument = argument;
	nr_live++;
	error = libc()->pthread_create(thread, attr, start_thread, start);
	if (error) {
		nr_live--;
		start->routine = NULL;
	}
	return error;
}

/* libc loads the unwinder here, and the thread's destructors follow. */
EXPORTED void pthread_exit(void *result)
{
	threads_tear_down(NULL);
	libc()->pthread_exit(result);
	__builtin_unreachable();
}

/* libc's own would not come through our pthread_create(). */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	/* Both return in one register, and thrd_join() keeps only the int. */
	void (*any)(void) = (void (*)(void))routine;
	int error =
		pthread_create(thread, NULL, (routine_function *)any, argument);

	if (!error)
		return thrd_success;
	return error == ENOMEM ? thrd_nomem : thrd_error;
}

EXPORTED void thrd_exit(int result)
{
	pthread_exit((void *)(intptr_t)result);
}

/* libc tells a thread's id in one way only: as part of that of its clock. */
static pid_t tid_of(pthread_t thread)
{
	clockid_t clock;

	return pthread_getcpuclockid(thread, &clock) ? 0 : ~(clock >> 3);
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	pid_t tid = tid_of(thread);
	int error = libc()->pthread_setname_np(thread, name);

	if (!error && tid)
		review(tid);
	return error;
}

EXPORTED int prctl(int option, ...)
{
	unsigned long with[4];
	va_list rest;
	int result;

	va_start(rest, option);
	for (int at = 0; at < 4; at++)
		with[at] = va_arg(rest, unsigned long);
	va_end(rest);
	result = libc()->prctl(option, with[0], with[1], with[2], with[3]);
	if (option == PR_SET_NAME && !result)
		review(own_tid());
	return result;
}

void threads_forget(void)
{
	memset(starts, 0, sizeof(starts));
	nr_live = 1;
}
