// SPDX-License-Identifier: GPL-2.0-only
/* What tells a recorder of sleeps, wake-ups and switches. */
#include <linux/ktime.h>
#include <linux/sched/prio.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "../limits.h"
#include "../profile/current.h"
#include "scheduling.h"
#include "track.h"

/* A loop's stack is written again this often, in case the reader has lost it. */
#define SLEEPS_PER_STACK 64

#define MAX_VOTES 16

/**
 * struct cpu_state - What all recorders know of one CPU
 * @due_ns: When the timer that is expiring was due, or 0: for a soft interrupt,
 *	and for a hard one.
 * @realtime_ns: When its task began to run, if that has a real-time priority.
 */
struct cpu_state {
	u64 due_ns[2];
	u64 realtime_ns;
};

static DEFINE_PER_CPU(struct cpu_state, cpu_state);

/* Whether @site is where the thread sleeps most, by a running majority vote. */
static bool is_usual(struct markpool_track *track, u32 site)
{
	if (!track->votes)
		track->usual_site = site;
	if (track->usual_site != site) {
		track->votes--;
		return false;
	}
	track->votes += track->votes < MAX_VOTES;
	return true;
}

static void write_sleep(struct markpool_sensing *sensing, u8 flags)
{
	struct markpool_recorder_state *recorder = sensing->monitor->recorder;
	struct markpool_entry entry = { .kind = MARKPOOL_ENTRY_SLEEP,
					.flags = flags };
	struct markpool_activity *sleep = &entry.activity;
	struct markpool_member *member = sensing->member;
	struct markpool_track *track = &member->track;
	bool for_lock;

	markpool_track_describe(sensing, &entry);
	markpool_sensing_unwind(sensing, MARKPOOL_RING_DEPTH, false);
	sleep->site = markpool_stack_hash(sensing->frames, sensing->depth);
	/* It may be counted as stalled already, for spinning on a lock. */
	markpool_track_release(member);
	for_lock = sleep->holder || entry.flags & MARKPOOL_ENTRY_INHERITS;
	if (track->checked && (!(entry.flags & MARKPOOL_ENTRY_REALTIME) ||
			       for_lock || !is_usual(track, sleep->site)))
		markpool_track_stall(member, sensing->now);
	/* The holder is likely to be waiting for this very CPU. */
	if (for_lock)
		markpool_track_wait(member, smp_processor_id());

	if (sleep->site == track->last_site && !track->stalled &&
	    ++track->repeats % SLEEPS_PER_STACK)
		markpool_recorder_write(recorder, &entry);
	else
		markpool_track_write(sensing, &entry, false);
	track->last_site = sleep->site;
}

/* Under SCHED_DEADLINE, sched_yield() sleeps until the next period. */
static bool yields_period(void)
{
	return current->policy == SCHED_DEADLINE && current->dl.dl_yielded &&
	       current->dl.dl_throttled;
}

/**
 * markpool_record_departure() - The current thread is about to lose its CPU
 * @sensing: The event. The thread's monitor has a recorder.
 * @preempt: The switch is not of the thread's own making.
 * @state: The state that it has asked for.
 */
void markpool_record_departure(struct markpool_sensing *sensing, bool preempt,
			       unsigned int state)
{
	struct markpool_entry entry = { .kind = MARKPOOL_ENTRY_SAMPLE,
					.flags = MARKPOOL_ENTRY_PREEMPTED };
	struct markpool_member *member = sensing->member;

	if (markpool_is_dying() || !markpool_track_update(sensing)) {
		markpool_track_wait(member, -1);
	} else if (yields_period()) {
		member->track.period_ns =
			hrtimer_get_softexpires(&current->dl.dl_timer);
		write_sleep(sensing, 0);
	} else if (preempt || task_is_runnable(current)) {
		markpool_track_wait(member, smp_processor_id());
		markpool_track_describe(sensing, &entry);
		if (!member->track.early)
			markpool_track_write(sensing, &entry, false);
	} else if (!markpool_current_blocks()) {
		write_sleep(sensing, MARKPOOL_ENTRY_STOPPED);
	} else {
		write_sleep(sensing, state & TASK_INTERRUPTIBLE ?
					     0 :
					     MARKPOOL_ENTRY_UNINTERRUPTIBLE);
	}
}

/*
 * Writes the wake-up that begins a SCHED_DEADLINE period, which no tracepoint
 * reports.
 */
static void write_new_period(struct task_struct *task,
			     struct markpool_member *member, u64 now)
{
	struct markpool_recorder_state *recorder = markpool_recorder_of(member);
	struct markpool_entry entry = {
		.kind = MARKPOOL_ENTRY_WAKE,
		.flags = MARKPOOL_ENTRY_BY_INTERRUPT |
			 markpool_track_wake_flags(member, now),
		.ns = now,
		.wake.tid = markpool_recorder_tid(recorder, task),
		.wake.cpu = smp_processor_id(),
		.wake.due_ns = member->track.period_ns,
	};

	member->track.period_ns = 0;
	markpool_recorder_write(recorder, &entry);
}

static void write_switch(struct markpool_recorder_state *recorder,
			 struct task_struct *prev,
			 const struct markpool_member *leaving,
			 struct task_struct *next,
			 const struct markpool_member *arriving, u64 now)
{
	struct markpool_entry entry = { .kind = MARKPOOL_ENTRY_SWITCH,
					.ns = now };

	markpool_recorder_describe(recorder, &entry.tasks[0], prev,
				   markpool_recorder_of(leaving) == recorder);
	markpool_recorder_describe(recorder, &entry.tasks[1], next,
				   markpool_recorder_of(arriving) == recorder);
	markpool_recorder_write(recorder, &entry);
	WRITE_ONCE(this_cpu_ptr(recorder->cpus)->announced, true);
}

static unsigned long recorder_bit(const struct markpool_member *member)
{
	return markpool_track_is_on(member) ?
		       BIT(markpool_recorder_of(member)->index) :
		       0;
}

/* Those of @recorders that have a thread waiting for this CPU. */
static unsigned long waiting_among(unsigned long recorders)
{
	unsigned long waiting = 0;

	for (; recorders; recorders &= recorders - 1) {
		const struct markpool_recorder_state *recorder =
			markpool_recorder_at(__ffs(recorders));

		if (recorder &&
		    atomic_read(&this_cpu_ptr(recorder->cpus)->waiting))
			waiting |= BIT(recorder->index);
	}
	return waiting;
}

/**
 * markpool_record_switch() - Record a switch for each recorder that it concerns
 * @prev: The current task.
 * @leaving: Its entry, or NULL if it is no member.
 * @next: The task that is to run.
 * @arriving: Its entry, or NULL.
 * @now: The time, or 0 if the caller has not read the clock.
 *
 * A real-time task that ran for long concerns them all. On PREEMPT_RT it can hold
 * up the thread that expires a timer, before any of theirs is waiting.
 *
 * Context: Interrupts off, and the run queue locked.
 */
void markpool_record_switch(struct task_struct *prev,
			    const struct markpool_member *leaving,
			    struct task_struct *next,
			    struct markpool_member *arriving, u64 now)
{
	struct markpool_recorder_state *own = markpool_recorder_of(arriving);
	struct cpu_state *cpu = this_cpu_ptr(&cpu_state);
	unsigned long present, concerned;

	if (own)
		markpool_recorder_cover(own);
	present = __this_cpu_read(markpool_cpu_recorders);
	concerned = waiting_among(present) | recorder_bit(leaving) |
		    recorder_bit(arriving);
	if (own)
		markpool_track_release(arriving);
	if (!concerned && !cpu->realtime_ns && next->prio >= MAX_RT_PRIO)
		return;

	now = now ?: ktime_get_ns();
	if (cpu->realtime_ns && now - cpu->realtime_ns >= MARKPOOL_LONG_RUN_NS)
		concerned |= present;
	cpu->realtime_ns = next->prio < MAX_RT_PRIO ? now : 0;
	if (own && arriving->track.period_ns)
		write_new_period(next, arriving, now);
	for (; concerned; concerned &= concerned - 1) {
		struct markpool_recorder_state *recorder =
			markpool_recorder_at(__ffs(concerned));

		if (recorder)
			write_switch(recorder, prev, leaving, next, arriving,
				     now);
	}
}

/**
 * markpool_record_choice() - Record that the current task keeps its CPU
 * @recorders: Those of this CPU.
 *
 * A thread that is throttled when it wakes causes no switch. This tells it from one
 * that waits for the current task to leave the kernel.
 *
 * Context: The end of a hard interrupt, with no reschedule pending.
 */
void markpool_record_choice(unsigned long recorders)
{
	const struct markpool_member *member;

	for (recorders = waiting_among(recorders); recorders;
	     recorders &= recorders - 1) {
		struct markpool_recorder_state *recorder =
			markpool_recorder_at(__ffs(recorders));

		if (!recorder ||
		    READ_ONCE(this_cpu_ptr(recorder->cpus)->announced))
			continue;
		member = markpool_member_find(current);
		write_switch(recorder, current, member, current, member,
			     ktime_get_ns());
	}
}

static noinline void write_waker(struct markpool_entry *entry,
				 struct markpool_member *waker)
{
	struct markpool_sensing sensing;

	pagefault_disable();
	markpool_sensing_begin(&sensing, waker, MARKPOOL_EVENT_BLOCK);
	markpool_track_write(&sensing, entry, false);
	pagefault_enable();
}

static noinline void wake(struct task_struct *task)
{
	struct markpool_member *member = markpool_member_find(task), *waker;
	struct markpool_recorder_state *recorder = markpool_recorder_of(member);
	struct markpool_entry entry = { .kind = MARKPOOL_ENTRY_WAKE };

	/* The entry stays the task's own: see leave_monitor(). */
	if (task != current)
		lockdep_assert_held(&task->pi_lock);
	if (!markpool_track_is_on(member))
		return;
	entry.ns = ktime_get_ns();
	entry.flags = markpool_track_wake_flags(member, entry.ns);
	entry.wake.tid = markpool_recorder_tid(recorder, task);
	entry.wake.cpu = task_cpu(task);
	if (task != current)
		markpool_track_wait(member, task_cpu(task));
	if (in_hardirq() || in_serving_softirq()) {
		entry.flags |= MARKPOOL_ENTRY_BY_INTERRUPT;
		entry.wake.due_ns =
			this_cpu_ptr(&cpu_state)->due_ns[!!in_hardirq()];
	}
	if (fatal_signal_pending(task))
		entry.flags |= MARKPOOL_ENTRY_KILLED;
	waker = markpool_may_be_member(current) ?
			markpool_member_find(current) :
			NULL;
	if (markpool_recorder_of(waker) != recorder)
		waker = NULL;
	markpool_recorder_describe(recorder, &entry.wake.waker, current, waker);
	if (waker && !entry.flags && markpool_may_sense(waker) &&
	    atomic_read(&recorder->nr_stalled))
		write_waker(&entry, waker);
	else
		markpool_recorder_write(recorder, &entry);
}

/*
 * Records who wakes @task, and when that was due. It runs in the waker, with
 * interrupts on only if a task wakes itself.
 */
void markpool_record_waking(void *unused, struct task_struct *task)
{
	unsigned long flags;

	if (likely(!markpool_may_be_member(task)))
		return;
	local_irq_save(flags);
	wake(task);
	local_irq_restore(flags);
}

/* Follows a waiting thread to another CPU. Interrupts are off. */
void markpool_record_migration(void *unused, struct task_struct *task, int cpu)
{
	struct markpool_entry entry;
	struct markpool_member *member;

	if (likely(!markpool_may_be_member(task)) || cpu == task_cpu(task))
		return;
	member = markpool_member_find(task);
	if (!member || !READ_ONCE(member->track.awaited))
		return;
	markpool_track_wait(member, cpu);
	entry = (struct markpool_entry){
		.kind = MARKPOOL_ENTRY_MOVE,
		.ns = ktime_get_ns(),
		.wake.tid = markpool_recorder_tid(markpool_recorder_of(member),
						  task),
		.wake.cpu = cpu,
	};
	markpool_recorder_write(markpool_recorder_of(member), &entry);
}

static noinline void write_boost(struct markpool_member *member, bool releases)
{
	struct markpool_entry entry = {
		.kind = MARKPOOL_ENTRY_SAMPLE,
		.flags = releases ? MARKPOOL_ENTRY_RELEASES : 0,
	};
	struct markpool_sensing sensing;

	pagefault_disable();
	markpool_sensing_begin(&sensing, member, MARKPOOL_EVENT_BLOCK);
	if (markpool_track_update(&sensing) && !member->track.early) {
		if (!releases && member->track.checked)
			markpool_track_stall(member, sensing.now);
		markpool_track_describe(&sensing, &entry);
		markpool_track_write(&sensing, &entry, false);
	}
	pagefault_enable();
}

/*
 * Records a wait for a futex that inherits priority. @task holds it, and
 * inherits from @donor, which may be NULL. While the holder runs on another CPU
 * the waiter spins, and no switch shows that.
 *
 * Interrupts are off, and the holder's run queue is locked.
 */
void markpool_record_boost(void *unused, struct task_struct *task,
			   struct task_struct *donor)
{
	struct markpool_member *member;

	if (likely(!markpool_may_be_member(current)) ||
	    (task != current && donor != current))
		return;
	member = markpool_member_find(current);
	if (markpool_recorder_of(member) && in_task() &&
	    markpool_may_sense(member) && !markpool_is_dying() &&
	    syscall_get_nr(current, task_pt_regs(current)) == __NR_futex)
		write_boost(member, task == current);
}

/* On PREEMPT_RT a soft interrupt can be preempted, but not by another. */
void markpool_record_timer(void *unused, struct hrtimer *timer,
			   MARKPOOL_TIMER_NOW(now))
{
	this_cpu_write(cpu_state.due_ns[!!in_hardirq()],
		       hrtimer_get_softexpires(timer) - timer->base->offset);
}

void markpool_record_timer_end(void *unused, struct hrtimer *timer)
{
	this_cpu_write(cpu_state.due_ns[!!in_hardirq()], 0);
}
