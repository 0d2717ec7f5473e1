// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which members a recorder hears of. Real-time code is recorded while it is
 * checked, and before that too, as its first cycle begins with an earlier sleep.
 * Other members are recorded only while some checked thread is stalled, so that a
 * busy program does not flood the ring.
 */
#include <linux/ktime.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "holder.h"
#include "track.h"

static void write_end(struct markpool_member *member, u8 flags)
{
	struct markpool_recorder_state *recorder = markpool_recorder_of(member);
	struct markpool_entry entry = {
		.kind = MARKPOOL_ENTRY_END,
		.flags = flags,
		.ns = ktime_get_ns(),
	};

	member->track.had_cycles = false;
	markpool_recorder_describe(recorder, &entry.activity.task, current,
				   true);
	markpool_recorder_write(recorder, &entry);
}

/*
 * Decides afresh whether the current thread is recorded, and returns that. Its
 * monitor has a recorder.
 */
bool markpool_track_update(const struct markpool_sensing *sensing)
{
	const struct markpool_event *event = &sensing->event;
	struct markpool_member *member = sensing->member;
	bool checked = event->context != MARKPOOL_CONTEXT_ORDINARY &&
		       markpool_event_may_fail(event);
	bool early = markpool_event_is_early(event);

	WRITE_ONCE(member->track.checked, checked);
	WRITE_ONCE(member->track.early, early);
	/* If its process is exiting, how it ends says whether it was cut off. */
	if (early || (checked && event->context == MARKPOOL_CONTEXT_REALTIME))
		member->track.had_cycles = true;
	else if (!checked && member->track.had_cycles &&
		 !READ_ONCE(event->process->exiting))
		write_end(member, 0);
	return markpool_track_is_on(member);
}

/* MARKPOOL_ENTRY_EARLY if a sleeping @member wakes before its check, or 0. */
u8 markpool_track_wake_flags(const struct markpool_member *member, u64 now)
{
	struct markpool_event event;

	if (!READ_ONCE(member->track.early))
		return 0;
	event = markpool_event_begin(markpool_monitor_of(member)->slots.base,
				     READ_ONCE(member->slot),
				     MARKPOOL_EVENT_BLOCK, now);
	return markpool_event_may_fail(&event) ? 0 : MARKPOOL_ENTRY_EARLY;
}

/**
 * markpool_track_wait() - Say which CPU a member waits for
 * @member: The member. Its monitor has a recorder.
 * @cpu: The CPU, or -1 for none.
 *
 * Context: Any. A waker and the thread itself may race, and the counts hold.
 */
void markpool_track_wait(struct markpool_member *member, int cpu)
{
	struct markpool_recorder_cpu __percpu *cpus =
		markpool_recorder_of(member)->cpus;
	int last;

	if (READ_ONCE(member->track.awaited) == cpu + 1)
		return;
	if (cpu >= 0) {
		WRITE_ONCE(per_cpu_ptr(cpus, cpu)->announced, false);
		atomic_inc(&per_cpu_ptr(cpus, cpu)->waiting);
	}
	last = xchg(&member->track.awaited, cpu + 1) - 1;
	if (last >= 0)
		atomic_dec(&per_cpu_ptr(cpus, last)->waiting);
}

/* Counts the current thread as stalled: it sleeps where it seldom does. */
void markpool_track_stall(struct markpool_member *member, u64 now)
{
	struct markpool_recorder_state *recorder = markpool_recorder_of(member);

	WRITE_ONCE(recorder->stalled_ns, now);
	if (!member->track.stalled)
		atomic_inc(&recorder->nr_stalled);
	member->track.stalled = true;
}

/*
 * Says that @member waits for nothing any more. It is running or about to, or
 * its monitor is being freed. That monitor has a recorder.
 */
void markpool_track_release(struct markpool_member *member)
{
	markpool_track_wait(member, -1);
	if (member->track.stalled)
		atomic_dec(&markpool_recorder_of(member)->nr_stalled);
	member->track.stalled = false;
}

/* Ends the record of the current thread, which exits or runs another program. */
void markpool_track_exit(struct markpool_member *member)
{
	lockdep_assert_held(&current->pi_lock);
	if (!markpool_recorder_of(member))
		return;
	markpool_track_release(member);
	WRITE_ONCE(member->track.checked, false);
	WRITE_ONCE(member->track.early, false);
	if (member->track.had_cycles)
		write_end(member, current->flags & PF_SIGNALED ?
					  MARKPOOL_ENTRY_KILLED :
					  0);
}

/**
 * markpool_track_describe() - Begin an entry that says what the thread is doing
 * @sensing: An event of the current thread's.
 * @entry: Receives its time, its flags and its activity, but for a sleep's own
 *	details.
 */
void markpool_track_describe(const struct markpool_sensing *sensing,
			     struct markpool_entry *entry)
{
	struct markpool_activity *activity = &entry->activity;

	entry->ns = sensing->now;
	if ((sensing->member->track.checked || sensing->member->track.early) &&
	    sensing->event.context == MARKPOOL_CONTEXT_REALTIME)
		entry->flags |= MARKPOOL_ENTRY_REALTIME;
	if (sensing->bypass)
		entry->flags |= MARKPOOL_ENTRY_BYPASS;
	markpool_recorder_describe(sensing->monitor->recorder, &activity->task,
				   current, true);
	activity->own_tid = sensing->tid;
	activity->source = sensing->monitor->source;
	activity->process = READ_ONCE(sensing->event.process->number);
	activity->signal = sensing->event.signal;
	activity->call = syscall_get_nr(current, task_pt_regs(current));
	if (READ_ONCE(current->pi_blocked_on))
		entry->flags |= MARKPOOL_ENTRY_INHERITS;
	if (activity->call == __NR_futex &&
	    (entry->kind == MARKPOOL_ENTRY_SLEEP ||
	     entry->flags & MARKPOOL_ENTRY_INHERITS))
		activity->holder = markpool_find_holder(
			sensing->monitor->recorder->pid_ns);
}

/**
 * markpool_track_write() - Write an entry, with the current thread's stack
 * @sensing: An event of that thread's. Its stack is unwound if it has not been.
 * @entry: The entry.
 * @in_kernel: Whether the stack is to say that the thread is in the kernel.
 */
void markpool_track_write(struct markpool_sensing *sensing,
			  struct markpool_entry *entry, bool in_kernel)
{
	struct markpool_stack stack = { .source = sensing->monitor->source };

	markpool_sensing_unwind(sensing, MARKPOOL_RING_DEPTH, in_kernel);
	stack.frames = sensing->frames;
	stack.depth = sensing->depth;
	markpool_recorder_write_stack(sensing->monitor->recorder, entry, stack);
}
