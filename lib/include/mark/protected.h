/* SPDX-License-Identifier: MIT */
/* Protected objects: mutual exclusion at a ceiling priority, and interrupts. */
#ifndef MARK_PROTECTED_H
#define MARK_PROTECTED_H

#include <mark/defer.h>
#include <mark/delay.h>
#include <mark/exception.h>
#include <mark/lock.h>

MARK_BEGIN_DECLS

/**
 * struct mark_protected - A protected object. Embed it beside what it guards.
 * @lock: Private. Guards the fields below but @ceiling.
 * @ceiling: Private. The priority at which actions run, or 0.
 * @waiters: Private. Threads asleep in an await.
 * @changes: Private. The futex that they sleep on.
 * @owner: Private. The thread that is inside, or 0.
 */
struct mark_protected {
	struct mark_lock lock;
	int ceiling;
	unsigned int waiters;
	uint32_t changes;
	pthread_t owner;
};

/**
 * mark_protected_init() - Make a protected object
 * @object: Where. It must not move afterwards, and needs no destroying.
 * @ceiling: The SCHED_FIFO priority at which its actions run, 1 to 99: that of
 *	its most urgent caller. With 0, priorities are only inherited.
 *
 * Return: 0; -EINVAL for a ceiling out of range; -EPERM if the process may not
 * run at it.
 */
int mark_protected_init(struct mark_protected *object, int ceiling);

/*
 * One thread's stay in an object. @policy and @priority are restored at its end,
 * unless @policy is -1.
 */
struct mark_action {
	struct mark_deferred deferred;
	struct mark_protected *object;
	int policy;
	int priority;
};

void mark_action_begin(struct mark_action *action,
		       struct mark_protected *object, const char *file,
		       int line);

MARK_UNTRACED void mark_action_end(struct mark_action *const *action)
{
	mark_defer_pop(&(*action)->deferred);
}

/* This follows the entry, so that an entry which throws has no cleanup to run. */
#define MARK_END_WITH_BLOCK(action)                        \
	mark_defer_note_frame(&action.deferred);           \
	struct mark_action *const MARK_PASTE(action, _end) \
		__attribute__((cleanup(mark_action_end), unused)) = &action

#define MARK_PROTECTED_AS(action, object)                       \
	struct mark_action action;                              \
	mark_action_begin(&action, object, __FILE__, __LINE__); \
	MARK_END_WITH_BLOCK(action)

/**
 * MARK_PROTECTED() - Run the rest of the block inside a protected object
 * @object: The object.
 *
 * It is released when the block ends by any route, a raise included. Raises
 * mark_program_error if the caller is inside already, or has a priority above
 * the ceiling.
 *
 * Context: Not in a signal handler. A caller at the ceiling makes no system
 * call unless the object is contended or awaited.
 */
#define MARK_PROTECTED(object) \
	MARK_PROTECTED_AS(MARK_PASTE(mark_action_, __COUNTER__), object)

bool mark_action_try(struct mark_action *action, struct mark_protected *object,
		     const char *file, int line);

#define MARK_TRY_PROTECTED_AS(action, object, entered)                \
	struct mark_action action;                                    \
	const bool entered =                                          \
		mark_action_try(&action, object, __FILE__, __LINE__); \
	MARK_END_WITH_BLOCK(action)

/**
 * MARK_TRY_PROTECTED() - MARK_PROTECTED(), unless another thread is inside
 * @object: The object.
 * @entered: The name of a ``const bool`` that this declares. If it is true, the
 *	rest of the block runs inside the object; if false, outside.
 *
 * It never waits for the object, and raises as MARK_PROTECTED() does.
 */
#define MARK_TRY_PROTECTED(object, entered)                                  \
	MARK_TRY_PROTECTED_AS(MARK_PASTE(mark_action_, __COUNTER__), object, \
			      entered)

/* Sleeps until another action has ended. False if @deadline_ns has passed. */
bool mark_protected_wait(struct mark_protected *object, uint64_t deadline_ns,
			 bool first, const char *file, int line);

/**
 * MARK_AWAIT_UNTIL() - Wait, inside a protected object, for a condition
 * @object: The object, which others may enter meanwhile.
 * @condition: An expression over what it guards. It is tested inside the
 *	object: now, and after other threads' actions. Nobody needs to signal.
 * @deadline_ns: A value of mark_clock(), or MARK_FOREVER.
 *
 * Raises mark_program_error if it has to wait and the caller is not inside.
 *
 * Return: true if @condition holds; false if the deadline came first.
 */
#define MARK_AWAIT_UNTIL(object, condition, deadline_ns)                     \
	__extension__({                                                      \
		const uint64_t mark_deadline_ = (deadline_ns);               \
		bool mark_first_ = true, mark_open_;                         \
		while (!(mark_open_ = (condition)) &&                        \
		       mark_protected_wait(object, mark_deadline_,           \
					   mark_first_, __FILE__, __LINE__)) \
			mark_first_ = false;                                 \
		mark_open_;                                                  \
	})

/**
 * MARK_AWAIT() - MARK_AWAIT_UNTIL() with no deadline
 * @object: The object.
 * @condition: The condition.
 */
#define MARK_AWAIT(object, condition) \
	((void)MARK_AWAIT_UNTIL(object, condition, MARK_FOREVER))

/**
 * typedef mark_procedure_fn - Handles an interrupt, inside a protected object
 * @arg: As given when it was attached.
 * @value: 1 for a signal. For a descriptor, the counter that was read from it.
 *
 * It runs in a task of its own at the object's ceiling, never in signal
 * context. An exception that leaves it is unhandled, and ends the program.
 */
typedef void mark_procedure_fn(void *arg, uint64_t value);

struct mark_interrupt;

/**
 * mark_attach_signal() - Make a procedure the handler of a signal
 * @object: The protected object in which it runs.
 * @signo: The signal. The procedure runs once for each delivery.
 * @procedure: The procedure.
 * @arg: Its argument.
 *
 * Return: The attachment, or NULL with errno set: EINVAL for a signal that
 * cannot be caught or that reports a fault, EBUSY for one that is attached
 * already, or as for mark_task_create().
 */
struct mark_interrupt *mark_attach_signal(struct mark_protected *object,
					  int signo,
					  mark_procedure_fn *procedure,
					  void *arg);

/**
 * mark_attach_fd() - Make a procedure the handler of a descriptor
 * @object: The protected object in which it runs.
 * @fd: A timerfd, an eventfd or a UIO device. It is non-blocking while it is
 *	attached, and must stay open.
 * @procedure: The procedure. For UIO, it is what enables the next interrupt.
 * @arg: Its argument.
 *
 * Return: The attachment, or NULL with errno set: EBADF, or as for
 * mark_task_create().
 */
struct mark_interrupt *mark_attach_fd(struct mark_protected *object, int fd,
				      mark_procedure_fn *procedure, void *arg);

/**
 * mark_detach() - Stop handling an interrupt, and put back what was there
 * @interrupt: The attachment. Once this returns its procedure is not running.
 *
 * Return: 0; -EDEADLK, having changed nothing, if the caller is inside the
 * object; or the negative errno of a failed read that ended the handling early.
 */
int mark_detach(struct mark_interrupt *interrupt);

MARK_END_DECLS

#endif /* MARK_PROTECTED_H */
