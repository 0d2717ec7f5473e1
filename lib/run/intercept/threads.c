// SPDX-License-Identifier: MIT
/* Follows the program's threads: their start, names, policies and end. */
#include "run/threads.h"

#include <errno.h>

#include "run/intercept/wrappers.h"
#include "run/libc.h"

/* Carries a routine to its new thread, by slot, with no allocation. */
static struct start {
	routine_function *routine;
	void *argument;
	size_t stack_bytes;
} starts[MARKPOOL_THREAD_SLOTS];

/* A program that is refused a real-time thread mostly tries again without. */
static MARK_TLS routine_function *refused_routine;
static MARK_TLS uint32_t refused_priority;

static void *start_thread(void *data)
{
	const struct start start = *(const struct start *)data;
	/* glibc puts the thread's descriptor at the top of its stack. */
	const char *top = (const char *)pthread_self();
	void *result;

	threads_begin((const struct start *)data - starts);
	/* Allow for the thread-local storage and the slack that lie above it. */
	mark_backtrace_bounds(top - start.stack_bytes + PTHREAD_STACK_MIN / 2,
			      top);
	std_thread_follow(start.routine, start.argument);
	pthread_cleanup_push(threads_end, NULL);
	result = start.routine(start.argument);
	pthread_cleanup_pop(true);
	return result;
}

static size_t stack_size(const pthread_attr_t *attr)
{
	pthread_attr_t standard;
	size_t bytes;

	pthread_attr_init(&standard);
	pthread_attr_getstacksize(attr ?: &standard, &bytes);
	pthread_attr_destroy(&standard);
	return bytes;
}

static uint32_t first_scheduling(const pthread_attr_t *attr, uint32_t creators)
{
	int inherit = PTHREAD_INHERIT_SCHED, policy;
	struct sched_param param;

	if (attr)
		pthread_attr_getinheritsched(attr, &inherit);
	if (inherit == PTHREAD_INHERIT_SCHED)
		return creators & RUN_SCHED_RESET ? 0 : creators;
	pthread_attr_getschedpolicy(attr, &policy);
	pthread_attr_getschedparam(attr, &param);
	return run_sched(policy, param.sched_priority);
}

/* Returns the slot of the thread that is about to be made, or 0. */
static uint32_t expect(const pthread_attr_t *attr, routine_function *routine,
		       void *argument)
{
	struct run_heritage heritage;
	uint32_t slot;
	BYPASS;

	threads_know_self();
	if (!sensor.record)
		return 0;
	heritage = threads_heritage();
	heritage.realtime_ns = 0;
	heritage.sched = first_scheduling(attr, heritage.sched);
	if (routine == refused_routine)
		heritage.sched = (heritage.sched & ~RUN_SCHED_ASKED(0x7f)) |
				 RUN_SCHED_REALTIME |
				 RUN_SCHED_ASKED(refused_priority);
	refused_routine = NULL;
	slot = threads_expect(&heritage);
	starts[slot] = (struct start){ routine, argument, stack_size(attr) };
	return slot;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
			    routine_function *routine, void *argument)
{
	uint32_t slot = expect(attr, routine, argument);
	int error;

	CALLS_NOTICE();
	if (!slot)
		return libc()->pthread_create(thread, attr, routine, argument);
	error = libc()->pthread_create(thread, attr, start_thread,
				       &starts[slot]);
	if (error == EPERM &&
	    sensor.record->threads[slot].sched & RUN_SCHED_REALTIME) {
		refused_routine = routine;
		refused_priority = RUN_SCHED_ASKED_PRIORITY(
			sensor.record->threads[slot].sched);
	}
	BYPASS;
	threads_created(slot, error ? NULL : thread);
	return error;
}

/* libc loads the unwinder here, and the thread's destructors follow. */
EXPORTED void pthread_exit(void *result)
{
	threads_tear_down(NULL);
	libc()->pthread_exit(result);
	__builtin_unreachable();
}

/* libc's thrd_create() would not come through our pthread_create(). */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
	/* Both kinds of routine return in one register, and thrd_join() keeps only the int. */
	void (*any)(void) = (void (*)(void))routine;
	int error =
		pthread_create(thread, NULL, (routine_function *)any, argument);

	CALLS_NOTICE();
	if (!error)
		return thrd_success;
	return error == ENOMEM ? thrd_nomem : thrd_error;
}

EXPORTED void thrd_exit(int result)
{
	pthread_exit((void *)(intptr_t)result);
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	uint32_t slot = threads_find_handle(thread);
	int error = libc()->pthread_setname_np(thread, name);

	CALLS_NOTICE();
	if (!error)
		threads_rename(slot, name);
	return error;
}

/* A request that failed for want of privilege counts too, as that is usual in CI. */
void scheduling_note(pid_t tid, int policy, int priority, long result)
{
	int saved = errno;

	threads_reschedule(threads_find_id(tid), run_sched(policy, priority),
			   !result);
	errno = saved;
}

EXPORTED int sched_setscheduler(pid_t tid, int policy,
				const struct sched_param *param)
{
	int result = libc()->sched_setscheduler(tid, policy, param);

	CALLS_NOTICE();
	if (!result || errno == EPERM)
		scheduling_note(tid, policy, param->sched_priority, result);
	return result;
}

EXPORTED int pthread_setschedparam(pthread_t thread, int policy,
				   const struct sched_param *param)
{
	uint32_t slot = threads_find_handle(thread);
	int error = libc()->pthread_setschedparam(thread, policy, param);

	CALLS_NOTICE();
	if (!error || error == EPERM)
		threads_reschedule(
			slot, run_sched(policy, param->sched_priority), !error);
	return error;
}
