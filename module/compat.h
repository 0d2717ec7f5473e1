/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Differences between kernels. Vendors backport, so each is found by compiling
 * a file in probes/, never by version. Callers use the newest interface.
 *
 * This is also the only place that touches the kernel's private state, each time
 * with the reason why no exported interface serves.
 */
#ifndef MARKPOOL_COMPAT_H
#define MARKPOOL_COMPAT_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/pid.h>
#include <linux/sched.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "probes.h"

/* Needed before Linux 6.2. */
#ifdef MARKPOOL_HAVE_CONST_GET_OWNERSHIP
#define MARKPOOL_OWNERSHIP_CONST const
#else
#define MARKPOOL_OWNERSHIP_CONST
#endif

/* Needed before Linux 6.2. */
#ifdef MARKPOOL_HAVE_ONE_PERF_CONTEXT
#define markpool_perf_context(task) READ_ONCE((task)->perf_event_ctxp)
#else
#define markpool_perf_context(task) \
	READ_ONCE((task)->perf_event_ctxp[perf_sw_context])
#endif

/*
 * Whether @task has an event whose handler was given @cookie. Call it under RCU.
 *
 * A thread that is born while its process is being covered may or may not inherit
 * an event. Perf announces neither, and exports no way to ask. So this reads the
 * list that perf itself walks under RCU, and changes nothing.
 */
static inline bool markpool_task_has_event(const struct task_struct *task,
					   const void *cookie)
{
	const struct perf_event_context *context = markpool_perf_context(task);
	const struct perf_event *event;

	if (!context)
		return false;
	list_for_each_entry_rcu(event, &context->event_list, event_entry)
		if (event->overflow_handler_context == cookie)
			return true;
	return false;
}

/*
 * For the handler of a clock event: sets the next period, and returns the one that
 * has just ended. perf_event_period() sleeps, so a handler cannot call it. The
 * timer reads this field when the handler returns.
 */
static inline u64 markpool_event_swap_period(struct perf_event *event, u64 next)
{
	u64 ended = event->hw.sample_period;

	event->hw.sample_period = next;
	return ended;
}

/*
 * Needed before Linux 6.4. A walk of the VMAs under RCU could then spin until a
 * writer finished, which one that the walker has preempted never does.
 *
 * On those kernels only the lock's own bits tell a writer from a reader.
 * rwsem_is_locked() is true in nearly every fault, which holds the lock for
 * reading. A trylock fails while a writer merely waits behind that fault, and on
 * PREEMPT_RT its release would turn interrupts on.
 */
static inline bool markpool_may_walk_vmas(struct mm_struct *mm)
{
#if defined(CONFIG_PER_VMA_LOCK)
	bool written = false;
#elif defined(CONFIG_PREEMPT_RT)
	bool written = atomic_read(&mm->mmap_lock.rwbase.readers) ==
		       WRITER_BIAS;
#else
	bool written = atomic_long_read(&mm->mmap_lock.count) & 1;
#endif

	return mt_in_rcu(&mm->mm_mt) && !written;
}

/* Needed before Linux 6.16. */
#ifdef MARKPOOL_HAVE_CONST_BIN_ATTRIBUTE
#define MARKPOOL_BIN_CONST const
#else
#define MARKPOOL_BIN_CONST
#endif

/* Needed before Linux 6.3. */
#ifndef MARKPOOL_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

/*
 * Needed before Linux 6.5. A long-term pin could not drop mmap_lock until shortly
 * before that, so @locked stays set.
 */
#ifndef MARKPOOL_HAVE_REMOTE_PINS_WITHOUT_VMAS
#define pin_user_pages_remote(mm, start, count, flags, pages, locked) \
	((void)(locked),                                              \
	 pin_user_pages_remote(mm, start, count, flags, pages, NULL, NULL))
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

/* Needed before Linux 6.6. */
#ifndef VM_SHADOW_STACK
#define VM_SHADOW_STACK VM_NONE
#endif

/* Needed before Linux 6.12. */
#ifndef MARKPOOL_HAVE_TASK_IS_RUNNABLE
static inline bool task_is_runnable(const struct task_struct *task)
{
	return task->on_rq;
}
#endif

/* Needed before Linux 6.16: the parameters of sched_process_exit. */
#ifdef MARKPOOL_HAVE_EXIT_GROUP_DEAD
#define MARKPOOL_EXIT_PARAMETERS(task) \
	struct task_struct *(task), bool group_dead
#else
#define MARKPOOL_EXIT_PARAMETERS(task) struct task_struct *(task)
#endif

/* The second parameter of hrtimer_expire_entry is a pointer until Linux 7. */
#ifdef MARKPOOL_HAVE_TIMER_NOW_BY_VALUE
#define MARKPOOL_TIMER_NOW(name) ktime_t name
#else
#define MARKPOOL_TIMER_NOW(name) ktime_t *(name)
#endif

/*
 * By Linux 7.2 the state has moved to the task, and its getter is not exported.
 * Once the task is gone, or runs another program, only @last_seen is left.
 */
#ifdef MARKPOOL_HAVE_TASK_EXEC_STATE
#include <linux/sched/exec_state.h>

static inline bool markpool_is_dumpable(struct mm_struct *mm, struct pid *pid,
					bool last_seen)
{
	struct task_struct *task;
	bool dumpable = last_seen;

	guard(rcu)();
	task = pid_task(pid, PIDTYPE_TGID);
	if (!task)
		return dumpable;
	task_lock(task);
	if (task->mm == mm || (!task->mm && same_thread_group(task, current)))
		dumpable =
			READ_ONCE(
				rcu_dereference(task->exec_state)->dumpable) ==
			TASK_DUMPABLE_OWNER;
	task_unlock(task);
	return dumpable;
}

/* The same for a thread that has @mm, under RCU and with no lock. */
static inline bool markpool_thread_is_dumpable(struct task_struct *thread,
					       struct mm_struct *mm)
{
	return READ_ONCE(rcu_dereference(thread->exec_state)->dumpable) ==
	       TASK_DUMPABLE_OWNER;
}
#else
static inline bool markpool_thread_is_dumpable(struct task_struct *thread,
					       struct mm_struct *mm)
{
	return get_dumpable(mm) == SUID_DUMP_USER;
}

static inline bool markpool_is_dumpable(struct mm_struct *mm, struct pid *pid,
					bool last_seen)
{
	return get_dumpable(mm) == SUID_DUMP_USER;
}
#endif

#endif /* MARKPOOL_COMPAT_H */
