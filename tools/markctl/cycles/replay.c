// SPDX-License-Identifier: MIT
/*
 * Works out what each entry of a history says about one thread.
 *
 * A thread that holds a lock is recorded only from when another begins to wait for
 * it. Its first entry then says what state it was in: one that is woken was asleep,
 * one that gets a CPU was waiting for it, and any other was running.
 */
#include "cycles/replay.h"

#include <sys/syscall.h>

#define NO_CALL UINT16_MAX

static void see_running(struct trail *trail, const struct markpool_task *task,
			uint32_t cpu)
{
	if (trail->state != UNSEEN && trail->state != RUNNING)
		return;
	trail->state = RUNNING;
	trail->cpu = cpu;
	trail->task = catalog_task(trail->catalog, task);
}

static enum cause cause_of_sleep(const struct markpool_entry *sleep)
{
	if (sleep->flags & MARKPOOL_ENTRY_STOPPED)
		return CAUSE_STOPPED;
	if (sleep->activity.call == NO_CALL)
		return CAUSE_FAULTS;
	return sleep->activity.holder ||
			       sleep->flags & MARKPOOL_ENTRY_INHERITS ?
		       CAUSE_LOCK :
		       CAUSE_BLOCKED;
}

static void see_sleep(struct trail *trail, uint64_t at)
{
	const struct markpool_entry *sleep = history_at(trail->history, at);
	bool inherits = sleep->flags & MARKPOOL_ENTRY_INHERITS;

	trail->is_announced = true;
	trail->next = (struct span){
		.cause = cause_of_sleep(sleep),
		.count = sleep->activity.call != NO_CALL,
		.cpu = NO_CPU,
		.other.tid = sleep->activity.holder,
		.other.own = sleep->activity.holder,
		.stack = sleep->kind == MARKPOOL_ENTRY_SLEEP ?
				 catalog_site(trail->catalog, trail->history,
					      at) :
				 catalog_stack(trail->catalog, trail->history,
					       at, ROOM_FOR_ALL),
		.what = catalog_call(trail->catalog, sleep->activity.call),
		.inherits = inherits,
		.in_kernel = inherits &&
			     (sleep->activity.call != SYS_futex ||
			      sleep->flags & MARKPOOL_ENTRY_UNINTERRUPTIBLE),
	};
}

static void see_preemption(struct trail *trail, uint64_t at)
{
	trail->is_announced = true;
	trail->next = (struct span){
		.cause = CAUSE_PREEMPTED,
		.count = 1,
		.stack = catalog_stack(trail->catalog, trail->history, at,
				       ROOM_FOR_SAMPLES),
	};
}

static void stop_spinning(struct trail *trail, uint64_t ns)
{
	trail_close(trail, ns);
	trail->state = RUNNING;
	trail->is_announced = false;
}

static void switch_out(struct trail *trail, const struct markpool_entry *entry)
{
	const struct span next =
		trail->is_announced && trail->state != SPINNING ?
			trail->next :
			(struct span){ .cause = CAUSE_PREEMPTED };

	if (trail->state == SPINNING)
		stop_spinning(trail, entry->ns);
	see_running(trail, &entry->tasks[0], entry->cpu);
	if (trail->state != RUNNING)
		return;
	trail_close(trail, entry->ns);
	trail->is_announced = false;
	trail->state = ASLEEP;
	if (next.cause == CAUSE_PREEMPTED)
		trail_begin_wait(trail, entry->cpu, CAUSE_PREEMPTED, true);
	trail->next = next;
	if (next.cause != CAUSE_PREEMPTED)
		return;
	trail->next.other = catalog_task(trail->catalog, &entry->tasks[1]);
	trail->is_passed_over = true;
}

static void switch_in(struct trail *trail, const struct markpool_entry *entry)
{
	if (trail->state == UNSEEN)
		trail_begin_wait(trail, entry->cpu, CAUSE_PREEMPTED, true);
	if (trail->cpu == NO_CPU)
		trail->cpu = entry->cpu;
	trail->task = catalog_task(trail->catalog, &entry->tasks[1]);
	trail_close(trail, entry->ns);
	trail->state = RUNNING;
	trail->cpu = entry->cpu;
	trail->is_announced = false;
}

static void end_sleep(struct trail *trail, uint64_t at)
{
	const struct markpool_entry *entry = history_at(trail->history, at);
	struct span *sleep = &trail->next;

	if (trail->state == UNSEEN)
		*sleep = (struct span){ .cause = CAUSE_BLOCKED, .cpu = NO_CPU };
	if (entry->flags & RUN_ENTRY_NO_SLEEP)
		*sleep = (struct span){ .cause = CAUSE_COMPUTING,
					.cpu = NO_CPU };
	if (!(entry->flags &
	      (MARKPOOL_ENTRY_BY_INTERRUPT | MARKPOOL_ENTRY_KILLED))) {
		if (!sleep->other.tid ||
		    sleep->other.tid == entry->wake.waker.tid)
			sleep->other = catalog_task(trail->catalog,
						    &entry->wake.waker);
		sleep->other_stack = catalog_stack(
			trail->catalog, trail->history, at, ROOM_FOR_ALL);
	}
	trail_add(trail, *sleep,
		  MIN(entry->wake.due_ns ?: entry->ns, entry->ns));
}

/* From when its timer is due until it is woken, a thread waits for that timer's CPU. */
static void wake(struct trail *trail, uint64_t at)
{
	const struct markpool_entry *entry = history_at(trail->history, at);
	const struct task waker =
		catalog_task(trail->catalog, &entry->wake.waker);

	if (trail->state == RUNNING || trail->state == SPINNING ||
	    (trail->state == WAITING && trail->is_ready))
		return;
	if (trail->state != WAITING)
		end_sleep(trail, at);
	trail_begin_wait(trail, entry->cpu, CAUSE_WOKEN_LATE, false);
	trail->next.other = waker;
	trail_add_wait(trail, entry->ns);
	trail_begin_wait(trail, entry->wake.cpu, CAUSE_WOKEN_LATE, true);
	if (entry->wake.cpu == entry->cpu)
		trail->next.other = waker;
}

static void move(struct trail *trail, const struct markpool_entry *entry)
{
	if (trail->state != WAITING)
		return;
	trail_add_wait(trail, entry->ns);
	trail->cpu = entry->wake.cpu;
	trail->next.other = (struct task){};
	trail->is_passed_over = false;
}

static void see_switch(struct trail *trail, const struct markpool_entry *entry)
{
	bool leaves = entry->tasks[0].tid == trail->tid;
	bool arrives = entry->tasks[1].tid == trail->tid;

	if (leaves && !arrives)
		switch_out(trail, entry);
	else if (arrives && !leaves)
		switch_in(trail, entry);
}

static void see_release(struct trail *trail, uint64_t at)
{
	const struct markpool_entry *entry = history_at(trail->history, at);

	trail->next.other_stack =
		catalog_stack(trail->catalog, trail->history, at, ROOM_FOR_ALL);
	stop_spinning(trail, entry->ns);
}

static void see_activity(struct trail *trail, uint64_t at)
{
	const struct markpool_entry *entry = history_at(trail->history, at);
	bool spins = entry->kind == MARKPOOL_ENTRY_SAMPLE &&
		     (entry->flags & ~MARKPOOL_ENTRY_REALTIME) ==
			     MARKPOOL_ENTRY_INHERITS;

	if (trail->state == SPINNING &&
	    entry->flags & MARKPOOL_ENTRY_RELEASES &&
	    entry->activity.task.tid == trail->next.other.tid)
		see_release(trail, at);
	if (entry->activity.task.tid != trail->tid)
		return;
	if (trail->state == SPINNING && !spins)
		stop_spinning(trail, entry->ns);
	see_running(trail, &entry->activity.task, entry->cpu);
	if (trail->state != RUNNING)
		return;
	if (entry->kind == MARKPOOL_ENTRY_SLEEP)
		see_sleep(trail, at);
	else if (entry->flags & MARKPOOL_ENTRY_PREEMPTED)
		see_preemption(trail, at);
	if (!spins)
		return;
	trail_close(trail, entry->ns);
	see_sleep(trail, at);
	trail->state = SPINNING;
}

/* What came between a gap and the entry after it is not known. */
static void see_gap(struct trail *trail, uint64_t at)
{
	const struct history *history = trail->history;

	trail_close(trail, history_at(history, at)->ns);
	trail->state = UNSEEN;
	while (at + 1 < history->end &&
	       history_at(history, ++at)->kind == MARKPOOL_ENTRY_STACK)
		;
	trail_close(trail, history_at(history, at)->ns);
}

void replay_entry(struct trail *trail, uint64_t at)
{
	const struct markpool_entry *entry = history_at(trail->history, at);

	switch (entry->kind) {
	case MARKPOOL_ENTRY_SWITCH:
		see_switch(trail, entry);
		break;
	case MARKPOOL_ENTRY_SLEEP:
	case MARKPOOL_ENTRY_SAMPLE:
		see_activity(trail, at);
		break;
	case MARKPOOL_ENTRY_WAKE:
		if (entry->wake.tid == trail->tid)
			wake(trail, at);
		else if (entry->wake.waker.tid == trail->tid)
			see_running(trail, &entry->wake.waker, entry->cpu);
		break;
	case MARKPOOL_ENTRY_MOVE:
		if (entry->wake.tid == trail->tid)
			move(trail, entry);
		break;
	case HISTORY_GAP:
		see_gap(trail, at);
	}
}
