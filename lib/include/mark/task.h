/* SPDX-License-Identifier: MIT */
/* Tasks: threads whose stacks are bounded, resident and guarded. */
#ifndef MARK_TASK_H
#define MARK_TASK_H

#include <mark/exception.h>
#include <sched.h>

MARK_BEGIN_DECLS

struct mark_task;

/* For &mark_task_attr.policy: the creator's policy and priority, real-time or not. */
#define MARK_POLICY_INHERIT (-1)

/**
 * struct mark_task_attr - How to make a task; a zero field takes the default
 * @name: For messages and as the thread's name. Copied.
 * @stack_size: Bytes of stack for the task's function, at least
 *	PTHREAD_STACK_MIN. By default MARK_CONFIG(), ``MARK_TASK_STACK`` or
 *	256 KiB, in that order.
 * @secondary_stack_size: By default MARK_CONFIG(), ``MARK_SECONDARY_STACK`` or
 *	a tenth of the stack.
 * @secondary_stack: A buffer of @secondary_stack_size bytes to use for it.
 * @alloca_size: The alloca pool. By default, as large as the stack.
 * @priority: A real-time priority, 1 to 99.
 * @cpus: The CPUs on which it may run. Copied. By default, the creator's.
 * @policy: SCHED_FIFO or SCHED_RR, with a @priority; or SCHED_OTHER, SCHED_BATCH,
 *	SCHED_IDLE or %MARK_POLICY_INHERIT, without. By default SCHED_FIFO if there
 *	is a @priority. Otherwise the task is not real-time, even if its creator is.
 * @after_seal: Make the task now, but call its function only once mark_seal() has
 *	succeeded.
 */
struct mark_task_attr {
	const char *name;
	size_t stack_size;
	size_t secondary_stack_size;
	void *secondary_stack;
	size_t alloca_size;
	int priority;
	const cpu_set_t *cpus;
	int policy;
	bool after_seal;
};

/**
 * struct mark_task_stats - The sizes of a thread's stacks, and their peaks
 * @stack_size: Bytes of stack.
 * @stack_peak: The most of them that were in use.
 * @secondary_stack_size: Bytes of secondary stack.
 * @secondary_stack_peak: The most of them that were in use.
 * @alloca_size: Bytes in the alloca pool.
 * @alloca_peak: The most of them that were in use.
 * @resident: All the memory that was mapped for a task; 0 for other threads.
 */
struct mark_task_stats {
	size_t stack_size;
	size_t stack_peak;
	size_t secondary_stack_size;
	size_t secondary_stack_peak;
	size_t alloca_size;
	size_t alloca_peak;
	size_t resident;
};

/* The caller supplies mark_call_guarded(), so that MARK_EX=0 links none. */
typedef bool mark_guard_fn(void (*fn)(void *arg), void *arg,
			   struct mark_occurrence *occurrence);

struct mark_task *mark_task_start(const struct mark_task_attr *attr,
				  void (*fn)(void *arg), void *arg,
				  mark_guard_fn *guard);

/**
 * mark_task_create() - Start a task
 * @attr: Its attributes, or NULL for the defaults.
 * @fn: What it runs. An exception that leaves @fn ends the task and waits for
 *	mark_task_join(); with ``MARK_EX=0`` it ends the program.
 * @arg: The argument of @fn.
 *
 * All of the task's memory is resident before it starts.
 *
 * Return: The task, which must be joined once. Or NULL, with the cause in
 * mark_last_error() and errno: EINVAL for a wrong attribute, ENOMEM, EPERM for
 * a priority that is not allowed, EAGAIN at the limit on threads.
 */
MARK_INLINE struct mark_task *
mark_task_create(const struct mark_task_attr *attr, void (*fn)(void *arg),
		 void *arg)
{
#if MARK_EX
	return mark_task_start(attr, fn, arg, mark_call_guarded);
#else
	return mark_task_start(attr, fn, arg, NULL);
#endif
}

/**
 * mark_task_join() - Wait for a task to end, and release it
 * @task: The task.
 *
 * Then raises what the task left unhandled, with its first origin, or throws the
 * C++ exception that ended it. Raises mark_program_error if @task is NULL or the
 * caller, or if it was to start after a seal that has failed.
 */
void mark_task_join(struct mark_task *task);

/**
 * mark_task_join_guarded() - mark_task_join(), reporting instead of raising
 * @task: The task.
 * @occurrence: Receives what the task left unhandled. May be NULL. A C++
 *	exception comes as mark_cxx_exception, with its ``what()``.
 *
 * Return: true if an exception ended the task.
 */
bool mark_task_join_guarded(struct mark_task *task,
			    struct mark_occurrence *occurrence);

/**
 * mark_task_cancel() - Keep a task that waits for the seal from ever running
 * @task: A task that has not been joined. It must still be.
 *
 * Return: true if its function will never be called; false if it is too late.
 */
bool mark_task_cancel(struct mark_task *task);

/**
 * mark_task_done() - Whether a task's function has ended, by any route
 * @task: A task that has not been joined.
 *
 * Return: true if joining it will not have to wait for that function.
 */
bool mark_task_done(const struct mark_task *task);

/**
 * mark_task_stats() - Read how much of its stacks a thread has needed
 * @task: A task that has not been joined, or NULL for the calling thread.
 * @stats: Receives the figures.
 *
 * Context: Takes time in proportion to the stack. On a thread that is neither
 * a task nor the main one, libc calls malloc() to find the stack.
 *
 * Return: 0, or a negative errno if libc cannot find the stack.
 */
int mark_task_stats(const struct mark_task *task,
		    struct mark_task_stats *stats);

MARK_END_DECLS

#endif /* MARK_TASK_H */
