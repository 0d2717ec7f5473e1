/* SPDX-License-Identifier: GPL-2.0-only */
/* What the handler of a perf event can learn of the thread that it runs in. */
#ifndef MARKPOOL_PROFILE_CURRENT_H
#define MARKPOOL_PROFILE_CURRENT_H

#include <linux/markpool_profile.h>
#include <linux/perf_event.h>
#include <linux/sched/signal.h>

#include "../compat.h"

/*
 * At a context switch: whether the thread has blocked. Its state alone does not
 * tell, as it can be preempted between setting that and calling schedule().
 */
static inline bool markpool_current_blocks(void)
{
	return !task_is_runnable(current) &&
	       !(READ_ONCE(current->__state) &
		 (__TASK_STOPPED | __TASK_TRACED | TASK_FROZEN | TASK_DEAD));
}

/* Whether the signal @number would reach the thread now. */
static inline bool markpool_current_hears(int number)
{
	/* A thread's own handlers cannot be freed under it. */
	const struct sighand_struct *own =
		rcu_dereference_protected(current->sighand, true);
	__sighandler_t handler =
		READ_ONCE(own->action[number - 1].sa.sa_handler);

	/* The first process of a PID namespace ignores what it does not handle. */
	if (handler == SIG_DFL && (current->signal->flags & SIGNAL_UNKILLABLE))
		return false;
	return handler != SIG_IGN && !sigismember(&current->blocked, number);
}

/* The address that a fault touched. */
static inline u64 markpool_fault_address(const struct perf_sample_data *data)
{
	return data->sample_flags & PERF_SAMPLE_ADDR ? data->addr : 0;
}

/* %MARKPOOL_MAPPING_MAJOR if @event is for major faults, or 0. */
static inline u32 markpool_fault_flags(const struct perf_event *event)
{
	return event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ ?
		       MARKPOOL_MAPPING_MAJOR :
		       0;
}

#endif /* MARKPOOL_PROFILE_CURRENT_H */
