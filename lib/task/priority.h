/* SPDX-License-Identifier: MIT */
/* What tasks, protected objects and interrupts share: priorities and ownership. */
#ifndef MARK_TASK_PRIORITY_H
#define MARK_TASK_PRIORITY_H

#include <errno.h>
#include <mark/protected.h>
#include <sched.h>

#include "core/error.h"

#define PRIORITY_MAX 99

static inline bool mark_is_realtime(int policy)
{
	policy &= ~SCHED_RESET_ON_FORK;
	return policy == SCHED_FIFO || policy == SCHED_RR ||
	       policy == SCHED_DEADLINE;
}

static inline int mark_check_priority(int priority)
{
	if (priority >= 0 && priority <= PRIORITY_MAX)
		return 0;
	return mark_fail(EINVAL, "priority %d is not from 0 to %d", priority,
			 PRIORITY_MAX);
}

static inline int mark_fail_priority(int priority)
{
	return mark_fail(
		EPERM,
		"priority %d is not allowed: it needs RLIMIT_RTPRIO (ulimit -r) of %d, or CAP_SYS_NICE, and real-time budget in the cgroup",
		priority, priority);
}

/* Whether the calling thread is inside @object. */
static inline bool mark_protected_inside(const struct mark_protected *object)
{
	return __atomic_load_n(&object->owner, __ATOMIC_RELAXED) ==
	       pthread_self();
}

#endif /* MARK_TASK_PRIORITY_H */
