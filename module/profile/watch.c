// SPDX-License-Identifier: GPL-2.0-only
/* Starting, steering and ending the watch on faults and blocking. */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "fault_events.h"
#include "watch.h"
#include "watcher.h"

/**
 * struct trap - Events that raise SIGTRAP at each fault
 * @node: In the watcher's list.
 * @thread: The one thread that has them, or NULL if all do.
 * @minor: The event for minor faults.
 * @major: The event for major faults.
 * @rcu: A handler may still be running when they are released.
 *
 * Only perf can send a signal that arrives before the thread runs on, and it
 * does so for every event of the kind. So these are apart from those recorded.
 */
struct trap {
	struct list_head node;
	struct pid *thread;
	struct markpool_events minor;
	struct markpool_events major;
	struct rcu_head rcu;
};

static void trap_destroy(struct trap *trap)
{
	markpool_events_release(&trap->minor);
	markpool_events_release(&trap->major);
	put_pid(trap->thread);
	kfree_rcu(trap, rcu);
}

static int trap_attach(struct markpool_events *events, struct task_struct *task)
{
	events->attr.sigtrap = 1;
	return task ? markpool_events_attach(events, task) :
		      markpool_events_attach_all(events);
}

static struct trap *trap_create(struct markpool_profile *profile,
				struct task_struct *task)
{
	struct trap *trap = kzalloc(sizeof(*trap), GFP_KERNEL_ACCOUNT);
	int err;

	if (!trap)
		return ERR_PTR(-ENOMEM);
	markpool_events_init(&trap->minor, profile, markpool_watcher_on_trap,
			     PERF_COUNT_SW_PAGE_FAULTS_MIN, 1);
	markpool_events_init(&trap->major, profile, markpool_watcher_on_trap,
			     PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1);
	/* A thread that has no pid any more gets no event either. */
	trap->thread = task ? get_task_pid(task, PIDTYPE_PID) : NULL;
	err = trap_attach(&trap->minor, task) ?:
						trap_attach(&trap->major, task);
	if (!err)
		return trap;
	trap_destroy(trap);
	return ERR_PTR(err);
}

/* Clears @task's trap, or the process's for NULL, and those of ended threads. */
static void clear_traps(struct markpool_watcher *watcher,
			struct task_struct *task, bool all)
{
	struct trap *trap, *next;

	list_for_each_entry_safe(trap, next, &watcher->traps, node) {
		bool ended = trap->thread &&
			     !pid_has_task(trap->thread, PIDTYPE_PID);

		if (all || ended ||
		    (task ? trap->thread && trap->thread == task_pid(task) :
			    !trap->thread)) {
			list_del(&trap->node);
			trap_destroy(trap);
		}
	}
}

/* Each call also covers any thread that was being born during the last. */
static int watch_start(struct markpool_profile *profile, bool blocking)
{
	struct markpool_watcher *watcher = profile->watcher;
	int err;

	err = markpool_profile_add_tree(profile, MARKPOOL_PART_FAULTS,
					MARKPOOL_FAULT_NODES);
	if (!err && blocking)
		err = markpool_profile_add_tree(profile, MARKPOOL_PART_BLOCKS,
						MARKPOOL_BLOCK_NODES);
	if (err)
		return err;
	if (!watcher) {
		watcher = markpool_profile_alloc(profile, sizeof(*watcher));
		if (IS_ERR(watcher))
			return PTR_ERR(watcher);
		markpool_watcher_init(watcher, profile);
		profile->watcher = watcher;
	}
	err = markpool_fault_events_join(watcher);
	if (!err && blocking)
		err = markpool_events_attach_all(&watcher->switches);
	return err;
}

/**
 * markpool_watch_set() - Set a phase, and start the watch if it is the first
 * @profile: The caller's profile, with its process locked.
 * @task: One of the caller's threads, or NULL for the process.
 * @phase: The phase.
 * @flags: As &struct markpool_watch has them.
 *
 * Return: 0, or with the phase as it was: -ENOSPC, -ESRCH, -ENOMEM, -ENFILE or -EINTR.
 */
int markpool_watch_set(struct markpool_profile *profile,
		       struct task_struct *task, enum markpool_phase phase,
		       u32 flags)
{
	bool trap = flags & MARKPOOL_WATCH_TRAP;
	struct markpool_thread *thread = NULL;
	struct markpool_watcher *watcher;
	struct trap *new_trap = NULL;
	int err;

	lockdep_assert_held(&profile->process->lock);
	err = watch_start(profile, !(flags & MARKPOOL_WATCH_FAULTS_ONLY) ||
					   profile->sampler);
	if (err)
		return err;
	watcher = profile->watcher;
	if (flags & MARKPOOL_WATCH_REALTIME) {
		err = trap ? markpool_aborts_fill(&watcher->aborts) : 0;
		if (!err && watcher->phase != MARKPOOL_PHASE_SHUTDOWN)
			WRITE_ONCE(watcher->by_policy, flags);
		return err;
	}
	if (task) {
		thread = markpool_threads_get(&watcher->threads, task);
		if (!thread)
			return -ENOSPC;
	}
	/* A thread may ask for a trap without knowing that shutdown has begun. */
	if (trap && !(task && watcher->phase == MARKPOOL_PHASE_SHUTDOWN)) {
		new_trap = trap_create(profile, task);
		if (IS_ERR(new_trap))
			return PTR_ERR(new_trap);
	}

	/*
	 * Faults that raised no event so far belong to the phase that is
	 * ending.
	 */
	markpool_watcher_settle(watcher);
	WRITE_ONCE(*(thread ? &thread->phase : &watcher->phase), phase);
	if (!task)
		WRITE_ONCE(watcher->by_policy, 0);
	clear_traps(watcher, task, !task && phase == MARKPOOL_PHASE_SHUTDOWN);
	if (new_trap)
		list_add(&new_trap->node, &watcher->traps);
	return 0;
}

/* Takes the events of a locked @profile's watch away, if it has one. */
void markpool_watch_stop(struct markpool_profile *profile)
{
	struct markpool_watcher *watcher = profile->watcher;

	if (!watcher)
		return;
	clear_traps(watcher, NULL, true);
	markpool_events_release(&watcher->switches);
	markpool_fault_events_leave(watcher);
}

/* Frees the watch, if any, a grace period after markpool_watch_stop(). */
void markpool_watch_free(struct markpool_profile *profile)
{
	struct markpool_watcher *watcher = profile->watcher;

	if (!watcher)
		return;
	irq_work_sync(&watcher->killer);
	markpool_aborts_destroy(&watcher->aborts);
	markpool_profile_free(profile, watcher, sizeof(*watcher));
	profile->watcher = NULL;
}
