// SPDX-License-Identifier: MIT
/*
 * Works out from a history what a thread was doing, moment by moment.
 *
 * A thread that holds a lock is recorded only from when another begins to wait for
 * it. Its first entry then says what state it was in: one that is woken was asleep,
 * one that gets a CPU was waiting for it, and any other was running.
 */
#include "cycles/timeline.h"

#include <sys/syscall.h>

#include "cycles/overlay.h"

/* How far a chain of threads that wait for each other is followed. */
#define MAX_DEPTH 3

#define NO_CALL UINT16_MAX

enum state {
	UNSEEN,
	RUNNING,
	SPINNING, /* in the kernel, for a lock whose holder runs on another CPU */
	ASLEEP,
	WAITING, /* for a CPU */
};

struct tracer {
	const struct history *history;
	struct catalog *catalog;
	GArray *spans;
	uint32_t tid;
	struct task task;
	uint64_t since_ns;
	uint64_t end_ns;
	enum state state;
	uint32_t cpu;
	/* The span that it is in, if it sleeps or waits; or is about to be in. */
	struct span next;
	bool is_announced; /* whether @next is set for the switch to come */
	bool is_ready; /* it waits, and the scheduler could choose it */
	bool is_passed_over; /* the scheduler has since chosen @next.other */
};

static void add(struct tracer *tracer, struct span span, uint64_t until_ns)
{
	until_ns = MIN(until_ns, tracer->end_ns);
	if (until_ns <= tracer->since_ns)
		return;
	span.start_ns = tracer->since_ns;
	span.ns = until_ns - tracer->since_ns;
	span.task = tracer->task;
	g_array_append_val(tracer->spans, span);
	tracer->since_ns = until_ns;
}

/* Only throttling makes the scheduler prefer a less urgent task, or none. */
static void add_wait_behind(struct tracer *tracer, uint64_t until_ns)
{
	struct span span = tracer->next;

	span.cpu = tracer->cpu;
	if (tracer->is_passed_over &&
	    (span.other.idle || span.other.priority < tracer->task.priority)) {
		span.cause = CAUSE_THROTTLED;
		span.other = (struct task){};
	}
	add(tracer, span, until_ns);
}

/*
 * A task is better known by its arrival. When it leaves it may have given up an
 * inherited priority, or have exited and lost its id.
 */
static bool is_as_known(const struct markpool_task *leaving,
			const struct task *known)
{
	if (leaving->tid || leaving->flags & MARKPOOL_TASK_IDLE)
		return known->tid && leaving->tid == known->tid;
	return known->tid && leaving->priority == known->priority;
}

/* Each switch on the CPU names the task that it was waiting behind until then. */
static void add_wait(struct tracer *tracer, uint64_t until_ns)
{
	const struct markpool_entry *entry;

	for_each_entry(entry, at, tracer->history, tracer->since_ns + 1,
		       until_ns) {
		if (entry->kind != MARKPOOL_ENTRY_SWITCH ||
		    entry->cpu != tracer->cpu)
			continue;
		if (!is_as_known(&entry->tasks[0], &tracer->next.other))
			tracer->next.other =
				catalog_task(tracer->catalog, &entry->tasks[0]);
		add_wait_behind(tracer, entry->ns);
		tracer->next.other =
			catalog_task(tracer->catalog, &entry->tasks[1]);
		tracer->is_passed_over = tracer->is_ready;
	}
	add_wait_behind(tracer, until_ns);
}

static void close_state(struct tracer *tracer, uint64_t until_ns)
{
	switch (tracer->state) {
	case UNSEEN:
		add(tracer,
		    (struct span){ .cause = CAUSE_UNKNOWN, .cpu = NO_CPU },
		    until_ns);
		break;
	case RUNNING:
		add(tracer,
		    (struct span){ .cause = CAUSE_COMPUTING,
				   .cpu = tracer->cpu },
		    until_ns);
		break;
	case SPINNING:
	case ASLEEP:
		add(tracer, tracer->next, until_ns);
		break;
	case WAITING:
		add_wait(tracer, until_ns);
	}
}

static void begin_wait(struct tracer *tracer, uint32_t cpu, enum cause cause,
		       bool is_ready)
{
	tracer->state = WAITING;
	tracer->cpu = cpu;
	tracer->next = (struct span){ .cause = cause };
	tracer->is_ready = is_ready;
	tracer->is_passed_over = false;
}

static void see_running(struct tracer *tracer, const struct markpool_task *task,
			uint32_t cpu)
{
	if (tracer->state != UNSEEN && tracer->state != RUNNING)
		return;
	tracer->state = RUNNING;
	tracer->cpu = cpu;
	tracer->task = catalog_task(tracer->catalog, task);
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

static void see_sleep(struct tracer *tracer, uint64_t at)
{
	const struct markpool_entry *sleep = history_at(tracer->history, at);
	bool inherits = sleep->flags & MARKPOOL_ENTRY_INHERITS;

	tracer->is_announced = true;
	tracer->next = (struct span){
		.cause = cause_of_sleep(sleep),
		.count = sleep->activity.call != NO_CALL,
		.cpu = NO_CPU,
		.other.tid = sleep->activity.holder,
		.other.own = sleep->activity.holder,
		.stack = sleep->kind == MARKPOOL_ENTRY_SLEEP ?
				 catalog_site(tracer->catalog, tracer->history,
					      at) :
				 catalog_stack(tracer->catalog, tracer->history,
					       at, ROOM_FOR_ALL),
		.what = catalog_call(tracer->catalog, sleep->activity.call),
		.inherits = inherits,
		.in_kernel = inherits &&
			     (sleep->activity.call != SYS_futex ||
			      sleep->flags & MARKPOOL_ENTRY_UNINTERRUPTIBLE),
	};
}

static void see_preemption(struct tracer *tracer, uint64_t at)
{
	tracer->is_announced = true;
	tracer->next = (struct span){
		.cause = CAUSE_PREEMPTED,
		.count = 1,
		.stack = catalog_stack(tracer->catalog, tracer->history, at,
				       ROOM_FOR_SAMPLES),
	};
}

static void stop_spinning(struct tracer *tracer, uint64_t ns)
{
	close_state(tracer, ns);
	tracer->state = RUNNING;
	tracer->is_announced = false;
}

static void switch_out(struct tracer *tracer,
		       const struct markpool_entry *entry)
{
	const struct span next =
		tracer->is_announced && tracer->state != SPINNING ?
			tracer->next :
			(struct span){ .cause = CAUSE_PREEMPTED };

	if (tracer->state == SPINNING)
		stop_spinning(tracer, entry->ns);
	see_running(tracer, &entry->tasks[0], entry->cpu);
	if (tracer->state != RUNNING)
		return;
	close_state(tracer, entry->ns);
	tracer->is_announced = false;
	tracer->state = ASLEEP;
	if (next.cause == CAUSE_PREEMPTED)
		begin_wait(tracer, entry->cpu, CAUSE_PREEMPTED, true);
	tracer->next = next;
	if (next.cause != CAUSE_PREEMPTED)
		return;
	tracer->next.other = catalog_task(tracer->catalog, &entry->tasks[1]);
	tracer->is_passed_over = true;
}

static void switch_in(struct tracer *tracer, const struct markpool_entry *entry)
{
	if (tracer->state == UNSEEN)
		begin_wait(tracer, entry->cpu, CAUSE_PREEMPTED, true);
	if (tracer->cpu == NO_CPU)
		tracer->cpu = entry->cpu;
	tracer->task = catalog_task(tracer->catalog, &entry->tasks[1]);
	close_state(tracer, entry->ns);
	tracer->state = RUNNING;
	tracer->cpu = entry->cpu;
	tracer->is_announced = false;
}

static void end_sleep(struct tracer *tracer, uint64_t at)
{
	const struct markpool_entry *entry = history_at(tracer->history, at);
	struct span *sleep = &tracer->next;

	if (tracer->state == UNSEEN)
		*sleep = (struct span){ .cause = CAUSE_BLOCKED, .cpu = NO_CPU };
	if (entry->flags & RUN_ENTRY_NO_SLEEP)
		*sleep = (struct span){ .cause = CAUSE_COMPUTING,
					.cpu = NO_CPU };
	if (!(entry->flags &
	      (MARKPOOL_ENTRY_BY_INTERRUPT | MARKPOOL_ENTRY_KILLED))) {
		if (!sleep->other.tid ||
		    sleep->other.tid == entry->wake.waker.tid)
			sleep->other = catalog_task(tracer->catalog,
						    &entry->wake.waker);
		sleep->other_stack = catalog_stack(
			tracer->catalog, tracer->history, at, ROOM_FOR_ALL);
	}
	add(tracer, *sleep, MIN(entry->wake.due_ns ?: entry->ns, entry->ns));
}

/* From when its timer is due until it is woken, a thread waits for that timer's CPU. */
static void wake(struct tracer *tracer, uint64_t at)
{
	const struct markpool_entry *entry = history_at(tracer->history, at);
	const struct task waker =
		catalog_task(tracer->catalog, &entry->wake.waker);

	if (tracer->state == RUNNING || tracer->state == SPINNING ||
	    (tracer->state == WAITING && tracer->is_ready))
		return;
	if (tracer->state != WAITING)
		end_sleep(tracer, at);
	begin_wait(tracer, entry->cpu, CAUSE_WOKEN_LATE, false);
	tracer->next.other = waker;
	add_wait(tracer, entry->ns);
	begin_wait(tracer, entry->wake.cpu, CAUSE_WOKEN_LATE, true);
	if (entry->wake.cpu == entry->cpu)
		tracer->next.other = waker;
}

static void move(struct tracer *tracer, const struct markpool_entry *entry)
{
	if (tracer->state != WAITING)
		return;
	add_wait(tracer, entry->ns);
	tracer->cpu = entry->wake.cpu;
	tracer->next.other = (struct task){};
	tracer->is_passed_over = false;
}

static void see_switch(struct tracer *tracer,
		       const struct markpool_entry *entry)
{
	bool leaves = entry->tasks[0].tid == tracer->tid;
	bool arrives = entry->tasks[1].tid == tracer->tid;

	if (leaves && !arrives)
		switch_out(tracer, entry);
	else if (arrives && !leaves)
		switch_in(tracer, entry);
}

static void see_release(struct tracer *tracer, uint64_t at)
{
	const struct markpool_entry *entry = history_at(tracer->history, at);

	tracer->next.other_stack = catalog_stack(
		tracer->catalog, tracer->history, at, ROOM_FOR_ALL);
	stop_spinning(tracer, entry->ns);
}

static void see_activity(struct tracer *tracer, uint64_t at)
{
	const struct markpool_entry *entry = history_at(tracer->history, at);
	bool spins = entry->kind == MARKPOOL_ENTRY_SAMPLE &&
		     (entry->flags & ~MARKPOOL_ENTRY_REALTIME) ==
			     MARKPOOL_ENTRY_INHERITS;

	if (tracer->state == SPINNING &&
	    entry->flags & MARKPOOL_ENTRY_RELEASES &&
	    entry->activity.task.tid == tracer->next.other.tid)
		see_release(tracer, at);
	if (entry->activity.task.tid != tracer->tid)
		return;
	if (tracer->state == SPINNING && !spins)
		stop_spinning(tracer, entry->ns);
	see_running(tracer, &entry->activity.task, entry->cpu);
	if (tracer->state != RUNNING)
		return;
	if (entry->kind == MARKPOOL_ENTRY_SLEEP)
		see_sleep(tracer, at);
	else if (entry->flags & MARKPOOL_ENTRY_PREEMPTED)
		see_preemption(tracer, at);
	if (!spins)
		return;
	close_state(tracer, entry->ns);
	see_sleep(tracer, at);
	tracer->state = SPINNING;
}

/* What came between a gap and the entry after it is not known. */
static void see_gap(struct tracer *tracer, uint64_t at)
{
	const struct history *history = tracer->history;

	close_state(tracer, history_at(history, at)->ns);
	tracer->state = UNSEEN;
	while (at + 1 < history->end &&
	       history_at(history, ++at)->kind == MARKPOOL_ENTRY_STACK)
		;
	close_state(tracer, history_at(history, at)->ns);
}

static void see(struct tracer *tracer, uint64_t at)
{
	const struct markpool_entry *entry = history_at(tracer->history, at);

	switch (entry->kind) {
	case MARKPOOL_ENTRY_SWITCH:
		see_switch(tracer, entry);
		break;
	case MARKPOOL_ENTRY_SLEEP:
	case MARKPOOL_ENTRY_SAMPLE:
		see_activity(tracer, at);
		break;
	case MARKPOOL_ENTRY_WAKE:
		if (entry->wake.tid == tracer->tid)
			wake(tracer, at);
		else if (entry->wake.waker.tid == tracer->tid)
			see_running(tracer, &entry->wake.waker, entry->cpu);
		break;
	case MARKPOOL_ENTRY_MOVE:
		if (entry->wake.tid == tracer->tid)
			move(tracer, entry);
		break;
	case HISTORY_GAP:
		see_gap(tracer, at);
	}
}

static void trace(struct tracer *tracer, GArray *out, uint32_t depth);

/* Appends @wait, and then what the thread that it was for did meanwhile. */
static void follow(const struct tracer *waiter, GArray *out, struct span wait)
{
	struct tracer holder = {
		.history = waiter->history,
		.catalog = waiter->catalog,
		.tid = wait.other.tid,
		.task = wait.other,
		.since_ns = wait.start_ns,
		.end_ns = wait.start_ns + wait.ns,
		.cpu = NO_CPU,
	};
	guint at = g_array_append_val(out, wait)->len - 1;

	if (!wait.other.own || wait.depth == MAX_DEPTH ||
	    (wait.cause != CAUSE_LOCK && wait.cause != CAUSE_BLOCKED))
		return;
	trace(&holder, out, wait.depth + 1);
	if (!wait.other.name)
		g_array_index(out, struct span, at).other = holder.task;
}

static void trace(struct tracer *tracer, GArray *out, uint32_t depth)
{
	g_autoptr(GArray)
		spans = g_array_new(false, false, sizeof(struct span));
	uint64_t from = tracer->since_ns;
	const struct markpool_entry *entry;

	tracer->spans = spans;
	if (from < history_since(tracer->history)) {
		tracer->state = UNSEEN;
		close_state(tracer, history_since(tracer->history));
	}
	for_each_entry(entry, at, tracer->history, from, tracer->end_ns)
		see(tracer, at);
	close_state(tracer, tracer->end_ns);
	overlay_apply(spans, tracer->history, tracer->catalog, tracer->tid,
		      !depth);
	for_each_item(struct span, span, spans) {
		span->depth = depth;
		span->cpu = span->cpu == RUN_NO_CPU ? NO_CPU : span->cpu;
		span->task = span->task.name ? span->task : tracer->task;
		follow(tracer, out, *span);
	}
}

void timeline_of_lap(GArray *spans, const struct history *history,
		     struct catalog *catalog, const struct lap *lap)
{
	struct tracer tracer = {
		.history = history,
		.catalog = catalog,
		.tid = lap->who.task.tid,
		.task = catalog_task(catalog, &lap->who.task),
		.since_ns = lap->start_ns,
		.end_ns = lap->end_ns,
		.state = RUNNING,
		.cpu = NO_CPU,
	};

	if (lap->run_ns > lap->start_ns)
		begin_wait(&tracer, NO_CPU, CAUSE_WOKEN_LATE, false);
	trace(&tracer, spans, 0);
}
