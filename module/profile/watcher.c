// SPDX-License-Identifier: GPL-2.0-only
/*
 * The handlers that record faults and blocking.
 *
 * The fault events are those that come once a fault has been served. They are
 * the ones that getrusage() counts, and by then a stack has grown.
 */
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>
#include <common/calltree.h>

#include "current.h"
#include "record.h"
#include "touched.h"
#include "watcher.h"

static enum markpool_phase phase_of(const struct markpool_watcher *watcher,
				    const struct markpool_thread *thread)
{
	u32 phase = READ_ONCE(watcher->phase);

	if (thread && phase != MARKPOOL_PHASE_SHUTDOWN)
		phase = READ_ONCE(thread->phase) ?: phase;
	return phase == MARKPOOL_PHASE_IGNORED ? MARKPOOL_PHASE_NONE : phase;
}

/* Whether the current thread is late for its policy alone, which anyone may change. */
static bool is_late_by_policy(struct markpool_watcher *watcher)
{
	const struct markpool_thread *thread;

	if (!READ_ONCE(watcher->by_policy) ||
	    !markpool_has_realtime_policy(current))
		return false;
	thread = markpool_threads_get(&watcher->threads, current);
	return !thread || !READ_ONCE(thread->phase);
}

/*
 * Signals a thread that is late by its policy. A perf event's own trap cannot
 * serve, as it would reach the thread under any policy.
 */
static void trap_by_policy(struct markpool_watcher *watcher)
{
	bool first;

	if (!(READ_ONCE(watcher->by_policy) & MARKPOOL_WATCH_TRAP))
		return;
	/* The signal's handler runs with it blocked, and may fault too. */
	first = !xchg(&watcher->trapped, 1);
	if (markpool_current_hears(SIGTRAP))
		markpool_aborts_send(&watcher->aborts, SIGTRAP);
	else if (first)
		irq_work_queue(&watcher->killer);
}

/* Threads that have ended unseen, a @task of NULL, have the id 0. */
static u32 step_to_phase(struct markpool_tree *tree, struct task_struct *task,
			 enum markpool_phase phase)
{
	u32 node =
		task ? markpool_record_thread(tree, task) :
		       markpool_tree_child(tree, 0, MARKPOOL_THREAD(0, 0, 0));

	return markpool_tree_child(tree, node,
				   MARKPOOL_FRAME(MARKPOOL_KIND_PHASE, phase));
}

/* Returns whether the events are the first at @node. */
static bool count_timed(struct markpool_tree *tree, u32 node, u32 events)
{
	if (!markpool_tree_count(tree, node, events))
		return false;
	markpool_tree_note(tree, node, MARKPOOL_NOTE_FIRST,
			   div_u64(ktime_get_mono_fast_ns(), NSEC_PER_USEC));
	return true;
}

/* Counts @faults of @task, and returns the node of their phase. */
static u32 begin_faults(struct markpool_watcher *watcher,
			struct task_struct *task, enum markpool_phase phase,
			u32 faults)
{
	struct markpool_profile *profile = watcher->profile;

	if (phase == MARKPOOL_PHASE_LATE)
		atomic64_add(faults, &profile->process->late_faults);
	return step_to_phase(profile->trees[MARKPOOL_PART_FAULTS], task, phase);
}

static void record_silent(struct markpool_watcher *watcher,
			  struct task_struct *task, enum markpool_phase phase,
			  s32 faults)
{
	struct markpool_tree *tree =
		watcher->profile->trees[MARKPOOL_PART_FAULTS];
	u32 node;

	if (!phase || faults <= 0)
		return;
	node = markpool_tree_child(tree,
				   begin_faults(watcher, task, phase, faults),
				   MARKPOOL_FRAME(MARKPOOL_KIND_MAPPING,
						  MARKPOOL_MAPPING_POPULATED));
	count_timed(tree, node, faults);
}

/*
 * Records the faults that the kernel has counted for @task and raised no event
 * for. The caller is about to record @announced itself. Returns the phase.
 */
static enum markpool_phase catch_up(struct markpool_watcher *watcher,
				    struct task_struct *task, u32 announced)
{
	struct markpool_thread *thread =
		markpool_threads_get(&watcher->threads, task);
	enum markpool_phase phase = phase_of(watcher, thread);
	u32 before, now;

	lockdep_assert_irqs_disabled();
	if (!thread)
		return phase;
	/* The thread itself may be here too: the count must not go back. */
	do {
		before = READ_ONCE(thread->faults);
		now = markpool_thread_faults(task);
	} while (now != before &&
		 cmpxchg(&thread->faults, before, now) != before);

	if (now != before)
		atomic_add(now - before, &watcher->explained);
	record_silent(watcher, task, phase, now - before - announced);
	return phase;
}

/* The faults of all the caller's threads, as getrusage() adds them up. */
static u32 process_faults(void)
{
	struct signal_struct *signal = current->signal;
	struct task_struct *task;
	unsigned long flags;
	u32 total;

	read_seqlock_excl_irqsave(&signal->stats_lock, flags);
	total = signal->min_flt + signal->maj_flt;
	for_each_thread(current, task)
		total += markpool_thread_faults(task);
	read_sequnlock_excl_irqrestore(&signal->stats_lock, flags);
	return total;
}

/**
 * markpool_watcher_settle() - Record the silent faults so far, of every thread
 * @watcher: The caller's watcher, with its process locked.
 *
 * A thread's exit raises no event. So what the process has had beyond all that
 * is explained was had by threads that have ended.
 */
void markpool_watcher_settle(struct markpool_watcher *watcher)
{
	struct task_struct *task;
	s32 unexplained;
	u32 total;

	rcu_read_lock();
	total = process_faults();
	for_each_thread(current, task) {
		local_irq_disable();
		catch_up(watcher, task, 0);
		local_irq_enable();
	}
	rcu_read_unlock();

	/*
	 * Wait for handlers that have yet to add their faults to the explained.
	 */
	if ((s32)(total - atomic_read(&watcher->explained)) > 0 &&
	    watcher->phase)
		synchronize_rcu();
	unexplained = total - atomic_read(&watcher->explained);
	if (unexplained <= 0 || READ_ONCE(watcher->threads.overflowed))
		return;
	atomic_add(unexplained, &watcher->explained);
	local_irq_disable();
	record_silent(watcher, NULL, phase_of(watcher, NULL), unexplained);
	local_irq_enable();
}

static void record_fault(struct markpool_profile *profile,
			 enum markpool_phase phase, u64 address, u32 flags,
			 bool in_kernel)
{
	struct markpool_tree *tree = profile->trees[MARKPOOL_PART_FAULTS];
	struct markpool_touched touched;
	u32 node;

	markpool_touched_describe(&touched, address);
	node = begin_faults(profile->watcher, current, phase, 1);
	node = markpool_touched_step(&touched, tree, node, flags);
	node = markpool_record_stack(tree, node, profile->map,
				     MARKPOOL_MAX_DEPTH, in_kernel);
	if (count_timed(tree, node, 1))
		markpool_touched_note(&touched, tree, node, address);
}

/*
 * Records a fault of the current thread in its process's @watcher. @event is
 * the one for minor faults or that for major ones.
 */
void markpool_watcher_on_fault(struct markpool_watcher *watcher,
			       const struct perf_event *event,
			       const struct perf_sample_data *data,
			       struct pt_regs *regs)
{
	enum markpool_phase phase;
	unsigned long flags;

	local_irq_save(flags);
	markpool_process_note_privacy(watcher->profile->process);
	phase = catch_up(watcher, current, 1);
	if (is_late_by_policy(watcher)) {
		phase = MARKPOOL_PHASE_LATE;
		trap_by_policy(watcher);
	}
	if (phase)
		record_fault(watcher->profile, phase,
			     markpool_fault_address(data),
			     markpool_fault_flags(event), !user_mode(regs));
	local_irq_restore(flags);
}

/* The scheduler calls this with interrupts off and its run queue locked. */
static void on_switch(struct perf_event *event, struct perf_sample_data *data,
		      struct pt_regs *regs)
{
	struct markpool_profile *profile = markpool_event_profile(event);
	struct markpool_tree *tree;
	u32 node;

	if (!profile || !markpool_current_blocks() ||
	    (catch_up(profile->watcher, current, 0) != MARKPOOL_PHASE_LATE &&
	     !is_late_by_policy(profile->watcher)))
		return;
	tree = profile->trees[MARKPOOL_PART_BLOCKS];
	node = step_to_phase(tree, current, MARKPOOL_PHASE_LATE);
	node = markpool_record_stack(tree, node, profile->map,
				     MARKPOOL_BLOCK_DEPTH, false);
	count_timed(tree, node, 1);
}

static void kill_process(struct irq_work *work)
{
	struct markpool_watcher *watcher =
		container_of(work, struct markpool_watcher, killer);

	kill_pid(watcher->profile->process->pid, SIGKILL, 1);
}

/*
 * Sees that a late fault does stop the program. Perf has queued a SIGTRAP for
 * it, but real-time threads often block every signal. Only the first trap is
 * checked, because the signal's own handler runs with it blocked.
 */
void markpool_watcher_on_trap(struct perf_event *event,
			      struct perf_sample_data *data,
			      struct pt_regs *regs)
{
	struct markpool_profile *profile = markpool_event_profile(event);
	struct markpool_watcher *watcher;
	struct markpool_thread *thread;

	if (!profile)
		return;
	watcher = profile->watcher;
	thread = markpool_threads_get(&watcher->threads, current);
	if (phase_of(watcher, thread) == MARKPOOL_PHASE_LATE &&
	    !xchg(&watcher->trapped, 1) && !markpool_current_hears(SIGTRAP))
		irq_work_queue(&watcher->killer);
}

/* Prepares a @watcher that is all zeroes. It records nothing as yet. */
void markpool_watcher_init(struct markpool_watcher *watcher,
			   struct markpool_profile *profile)
{
	watcher->profile = profile;
	markpool_events_init(&watcher->switches, profile, on_switch,
			     PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	INIT_LIST_HEAD(&watcher->traps);
	markpool_aborts_init(&watcher->aborts);
	init_irq_work(&watcher->killer, kill_process);
	markpool_threads_init(&watcher->threads);
}
