// SPDX-License-Identifier: MIT
/*
 * Protected objects. libc's ceiling mutex calls malloc and refuses ordinary
 * threads, so the ceiling is set here, around a mutex that inherits priority.
 */
#include <mark/protected.h>
#include <sched.h>

#include "core/futex.h"
#include "core/lock.h"
#include "task/priority.h"

static int set_priority(int policy, int priority)
{
	struct sched_param param = { .sched_priority = priority };

	return pthread_setschedparam(pthread_self(), policy, &param);
}

/*
 * Raises the caller to @ceiling. Returns 0, -ERANGE if it is above that, or
 * -EPERM. libc caches a thread's priority, but misses changes that other processes
 * make. So the cache may save the system calls, but never says what to restore.
 */
static int rise(struct mark_action *action, int ceiling)
{
	struct sched_param param;
	int policy;

	action->policy = -1;
	if (!ceiling)
		return 0;
	if (!pthread_getschedparam(pthread_self(), &policy, &param) &&
	    param.sched_priority == ceiling)
		return 0;
	policy = sched_getscheduler(0);
	sched_getparam(0, &param);
	action->priority = param.sched_priority;
	if (action->priority > ceiling ||
	    (policy & ~SCHED_RESET_ON_FORK) == SCHED_DEADLINE)
		return -ERANGE;
	if (action->priority == ceiling)
		return 0;
	if (set_priority(SCHED_FIFO | (policy & SCHED_RESET_ON_FORK), ceiling))
		return mark_fail_priority(ceiling);
	action->policy = policy;
	return 0;
}

static void descend(const struct mark_action *action)
{
	if (action->policy != -1)
		set_priority(action->policy, action->priority);
}

int mark_protected_init(struct mark_protected *object, int ceiling)
{
	struct mark_action trial;
	int err = mark_check_priority(ceiling);

	if (err)
		return err;
	/*
	 * Trying the ceiling now reports a refusal here, not in the first action.
	 */
	if (rise(&trial, ceiling) == -EPERM)
		return -EPERM;
	descend(&trial);
	*object = (struct mark_protected){ .ceiling = ceiling };
	mark_lock_init(&object->lock);
	return 0;
}

static void enter(struct mark_protected *object)
{
	mark_lock(&object->lock);
	mark_assert(!object->owner);
	__atomic_store_n(&object->owner, pthread_self(), __ATOMIC_RELAXED);
}

static void leave(struct mark_protected *object)
{
	mark_assert(mark_protected_inside(object));
	__atomic_store_n(&object->owner, 0, __ATOMIC_RELAXED);
	mark_unlock(&object->lock);
}

/* Any action may have made any waiter's condition true, so this wakes them all. */
static void wake_waiters(struct mark_protected *object)
{
	if (!object->waiters)
		return;
	object->waiters = 0;
	object->changes++;
	mark_futex_wake_all(&object->changes);
}

static void end_action(void *arg)
{
	const struct mark_action *action = arg;

	wake_waiters(action->object);
	leave(action->object);
	descend(action);
}

/* Takes the caller to the ceiling, or raises. */
MARK_INLINE void approach(struct mark_action *action,
			  struct mark_protected *object, const char *file,
			  int line)
{
	int err;

	if (mark_protected_inside(object))
		mark_raise_at(
			&mark_program_error, file, line,
			"this thread is inside the protected object already");
	err = rise(action, object->ceiling);
	if (err == -ERANGE)
		mark_raise_at(&mark_program_error, file, line,
			      "this thread's priority is above the ceiling, %d",
			      object->ceiling);
	if (err)
		mark_raise_at(&mark_program_error, file, line, "%s",
			      mark_last_error());
	action->object = object;
}

/* The action belongs to our caller's frame, which only the caller can note. */
static void defer(struct mark_action *action, void (*end)(void *action))
{
	mark_defer_push(&action->deferred, end, action);
	action->deferred.frame = NULL;
}

void mark_action_begin(struct mark_action *action,
		       struct mark_protected *object, const char *file,
		       int line)
{
	approach(action, object, file, line);
	enter(object);
	defer(action, end_action);
}

static void end_nothing(void *unused)
{
}

bool mark_action_try(struct mark_action *action, struct mark_protected *object,
		     const char *file, int line)
{
	bool entered;

	approach(action, object, file, line);
	entered = mark_trylock(&object->lock);
	if (entered)
		__atomic_store_n(&object->owner, pthread_self(),
				 __ATOMIC_RELAXED);
	else
		descend(action);
	defer(action, entered ? end_action : end_nothing);
	return entered;
}

bool mark_protected_wait(struct mark_protected *object, uint64_t deadline_ns,
			 bool first, const char *file, int line)
{
	uint32_t seen;

	if (!mark_protected_inside(object))
		mark_raise_at(&mark_program_error, file, line,
			      "an await must be inside its protected object");
	if (mark_clock() >= deadline_ns)
		return false;
	/*
	 * Only before the first wait can the caller have changed anything. Waking
	 * in later rounds would make the waiters wake each other for ever.
	 */
	if (first)
		wake_waiters(object);
	object->waiters++;
	seen = object->changes;
	leave(object);
	mark_futex_wait(&object->changes, seen, deadline_ns);
	enter(object);
	if (object->changes == seen) {
		mark_assert(object->waiters > 0);
		object->waiters--;
	}
	return true;
}
