// SPDX-License-Identifier: GPL-2.0-only
/* What records a monitored thread's page faults, sleeps and system calls. */
#include <linux/ktime.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>

#include "../profile/current.h"
#include "../profile/threads.h"
#include "../profile/touched.h"
#include "interrupts.h"
#include "recorder.h"
#include "scheduling.h"
#include "sensors.h"

static u32 place(const struct markpool_sensing *sensing,
		 struct markpool_tree *tree)
{
	u64 thread = MARKPOOL_THREAD(sensing->tid, current->policy,
				     current->rt_priority);

	return markpool_event_place(&sensing->event, tree, sensing->frames,
				    sensing->depth, thread, current->comm);
}

static void abort_thread(const struct markpool_sensing *sensing)
{
	struct markpool_member *member = sensing->member;
	bool hears = markpool_current_hears(SIGABRT);

	/* The signal's own handler runs with it blocked, and may well fault. */
	if (!hears && member->aborted)
		return;
	member->aborted = hears;
	markpool_aborts_send(&sensing->monitor->aborts,
			     hears ? SIGABRT : SIGKILL);
}

static void record_fault(struct markpool_sensing *sensing, u64 address,
			 u32 flags, bool in_kernel)
{
	const struct markpool_monitor_state *monitor = sensing->monitor;
	struct markpool_touched touched;
	struct markpool_tree *tree;
	bool late;
	u32 node;

	markpool_sensing_unwind(sensing, MARKPOOL_MAX_DEPTH, in_kernel);
	if (!(flags & MARKPOOL_MAPPING_MAJOR))
		markpool_event_spare(&sensing->event, 1);
	late = markpool_event_is_late(&sensing->event);
	tree = monitor->trees[late ? MARKPOOL_TREE_LATE :
				     MARKPOOL_TREE_EXCUSED];

	markpool_touched_describe(&touched, address);
	node = markpool_touched_step(&touched, tree, place(sensing, tree),
				     flags);
	if (markpool_event_count(&sensing->event, tree, node, sensing->now))
		markpool_touched_note(&touched, tree, node, address);
	if (late && (monitor->flags & MARKPOOL_MONITOR_ABORT))
		abort_thread(sensing);
}

/*
 * Counts and records a page fault that has been served. @source is the event
 * for minor faults or that for major ones. It runs under RCU.
 */
void markpool_sense_fault(struct perf_event *source,
			  struct perf_sample_data *data, struct pt_regs *regs)
{
	struct markpool_member *member = markpool_current_member();
	struct markpool_sensing sensing;
	enum markpool_phase phase;
	unsigned long flags;

	if (!member || !markpool_may_sense(member))
		return;
	local_irq_save(flags);
	pagefault_disable();
	if (markpool_sensing_begin(&sensing, member, MARKPOOL_EVENT_FAULT))
		__atomic_fetch_add(&sensing.event.thread->faults_seen, 1,
				   __ATOMIC_RELAXED);
	member->faults_seen++;

	phase = sensing.bypass ? MARKPOOL_PHASE_NONE : sensing.event.phase;
	if (phase == MARKPOOL_PHASE_UNCHECKED)
		__atomic_fetch_add(&sensing.event.thread->faults_unchecked, 1,
				   __ATOMIC_RELAXED);
	else if (phase != MARKPOOL_PHASE_NONE)
		record_fault(&sensing, markpool_fault_address(data),
			     markpool_fault_flags(source), !user_mode(regs));
	if (sensing.monitor->recorder)
		markpool_record_fault(&sensing, !user_mode(regs));
	pagefault_enable();
	local_irq_restore(flags);
}

/**
 * markpool_sense_populated() - Record the faults that have raised no event
 * @sensing: An event of the current thread's, which is not between the count of a
 *	fault and its event. Its monitor has a selector.
 *
 * A system call that brings pages in only adds to the thread's counts.
 */
void markpool_sense_populated(const struct markpool_sensing *sensing)
{
	const struct markpool_monitor_state *monitor = sensing->monitor;
	struct markpool_member *member = sensing->member;
	s32 faults = markpool_thread_faults(current) - member->faults_seen;
	struct markpool_sensing fault;
	struct markpool_tree *tree;
	u32 node;

	member->faults_seen += faults;
	if (faults <= 0)
		return;
	fault = *sensing;
	fault.depth = 0;
	fault.event = markpool_event_begin(monitor->slots.base, member->slot,
					   MARKPOOL_EVENT_FAULT, sensing->now);
	if (!markpool_event_may_fail(&fault.event))
		return;
	tree = monitor->trees[markpool_event_is_late(&fault.event) ?
				      MARKPOOL_TREE_LATE :
				      MARKPOOL_TREE_EXCUSED];
	node = markpool_tree_child(tree, place(&fault, tree),
				   MARKPOOL_FRAME(MARKPOOL_KIND_MAPPING,
						  MARKPOOL_MAPPING_POPULATED));
	markpool_event_count(&fault.event, tree, node, fault.now);
	markpool_tree_count(tree, node, faults - 1);
}

/* Counts a sleep or a system call, if it may matter. Returns its tree, or NULL. */
static struct markpool_tree *record_call(struct markpool_sensing *sensing,
					 u64 call, u32 *node)
{
	struct markpool_tree *tree;

	if (sensing->bypass || !markpool_event_may_fail(&sensing->event))
		return NULL;
	markpool_sensing_unwind(sensing, MARKPOOL_BLOCK_DEPTH, false);
	tree = sensing->monitor
		       ->trees[markpool_event_call_tree(&sensing->event)];
	*node = markpool_event_call(&sensing->event, tree, place(sensing, tree),
				    call, sensing->now,
				    &sensing->member->last_wait);
	return tree;
}

/* On PREEMPT_RT, a wait for one of the kernel's spin locks inherits too. */
static u64 describe_sleep(unsigned int state)
{
	u64 call = (u32)syscall_get_nr(current, task_pt_regs(current));

	if (READ_ONCE(current->pi_blocked_on))
		call |= MARKPOOL_WAIT_INHERITS;
	if (!(state & TASK_INTERRUPTIBLE))
		call |= MARKPOOL_WAIT_UNINTERRUPTIBLE;
	return call;
}

/* A preemption is no finding, but does bring the cached slot up to date. */
static struct markpool_member *switch_out(bool preempt, unsigned int state)
{
	struct markpool_member *member = markpool_member_find(current);
	struct markpool_sensing sensing;

	if (!member || !markpool_may_sense(member) ||
	    (current->flags & PF_EXITING))
		return member;
	pagefault_disable();
	markpool_sensing_begin(&sensing, member, MARKPOOL_EVENT_BLOCK);
	if (!preempt && markpool_has_selector(member))
		markpool_sense_populated(&sensing);
	if (!preempt && markpool_current_blocks()) {
		member->wait_ns = sensing.now;
		member->wait_tree = record_call(&sensing, describe_sleep(state),
						&member->wait_node);
	}
	if (sensing.monitor->recorder) {
		markpool_record_faults_end(member);
		markpool_record_departure(&sensing, preempt, state);
	}
	pagefault_enable();
	return member;
}

/* Ends @member's wait, if one was counted. Returns the time then, or else 0. */
static u64 switch_in(struct markpool_member *member,
		     const struct task_struct *task)
{
	u64 now;

	markpool_selector_resume(member, task);
	if (!member->wait_tree)
		return 0;
	now = ktime_get_ns();
	markpool_event_waited(member->wait_tree, member->wait_node,
			      now - member->wait_ns);
	member->wait_tree = NULL;
	return now;
}

static noinline void switch_member(bool preempt, struct task_struct *prev,
				   struct task_struct *next,
				   unsigned int prev_state)
{
	struct markpool_member *leaving = NULL, *arriving = NULL;
	u64 now = 0;

	if (markpool_may_be_member(prev))
		leaving = switch_out(preempt, prev_state);
	if (markpool_may_be_member(next))
		arriving = markpool_member_find(next);
	if (arriving)
		now = switch_in(arriving, next);
	if (leaving || arriving || __this_cpu_read(markpool_cpu_recorders))
		markpool_record_switch(prev, leaving, next, arriving, now);
}

/*
 * Records where a checked thread sleeps, and for how long. If @preempt is set,
 * @prev does not sleep, whatever its state. Interrupts are off, and the run
 * queue is locked.
 */
void markpool_sense_switch(void *unused, bool preempt, struct task_struct *prev,
			   struct task_struct *next, unsigned int prev_state)
{
	if (unlikely(markpool_may_be_member(prev) ||
		     markpool_may_be_member(next)))
		switch_member(preempt, prev, next, prev_state);
	else if (__this_cpu_read(markpool_cpu_recorders))
		markpool_record_switch(prev, NULL, next, NULL, 0);
}

static bool wants_syscall(const struct markpool_sensing *sensing)
{
	static const u32 flags[] = {
		[MARKPOOL_CONTEXT_REALTIME] = MARKPOOL_MONITOR_SYSCALLS,
		[MARKPOOL_CONTEXT_SCOPE] = MARKPOOL_MONITOR_SCOPE_SYSCALLS,
	};

	return READ_ONCE(sensing->monitor->flags) &
	       flags[sensing->event.context];
}

static noinline void enter_syscall(long number)
{
	struct markpool_member *member;
	struct markpool_sensing sensing;
	unsigned long flags;
	u32 node;

	rcu_read_lock();
	local_irq_save(flags);
	pagefault_disable();
	member = markpool_member_find(current);
	if (member && markpool_may_sense(member)) {
		markpool_sensing_begin(&sensing, member,
				       MARKPOOL_EVENT_SYSCALL);
		if (wants_syscall(&sensing))
			record_call(&sensing, (u32)number, &node);
	}
	pagefault_enable();
	local_irq_restore(flags);
	rcu_read_unlock();
}

/*
 * Records a system call by real-time code. It runs in the calling task, which
 * since Linux 6.13 may be preempted here.
 */
void markpool_sense_syscall(void *unused, struct pt_regs *regs, long number)
{
	if (unlikely(markpool_may_be_member(current)))
		enter_syscall(number);
}
