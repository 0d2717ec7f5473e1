// SPDX-License-Identifier: MIT
/* The state that one thread is in, and the spans that it leaves behind. */
#include "cycles/trail.h"

void trail_add(struct trail *trail, struct span span, uint64_t until_ns)
{
	until_ns = MIN(until_ns, trail->end_ns);
	if (until_ns <= trail->since_ns)
		return;
	span.start_ns = trail->since_ns;
	span.ns = until_ns - trail->since_ns;
	span.task = trail->task;
	g_array_append_val(trail->spans, span);
	trail->since_ns = until_ns;
}

/* Only throttling makes the scheduler prefer a less urgent task, or none. */
static void add_wait_behind(struct trail *trail, uint64_t until_ns)
{
	struct span span = trail->next;

	span.cpu = trail->cpu;
	if (trail->is_passed_over &&
	    (span.other.idle || span.other.priority < trail->task.priority)) {
		span.cause = CAUSE_THROTTLED;
		span.other = (struct task){};
	}
	trail_add(trail, span, until_ns);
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
void trail_add_wait(struct trail *trail, uint64_t until_ns)
{
	const struct markpool_entry *entry;

	for_each_entry(entry, at, trail->history, trail->since_ns + 1,
		       until_ns) {
		if (entry->kind != MARKPOOL_ENTRY_SWITCH ||
		    entry->cpu != trail->cpu)
			continue;
		if (!is_as_known(&entry->tasks[0], &trail->next.other))
			trail->next.other =
				catalog_task(trail->catalog, &entry->tasks[0]);
		add_wait_behind(trail, entry->ns);
		trail->next.other =
			catalog_task(trail->catalog, &entry->tasks[1]);
		trail->is_passed_over = trail->is_ready;
	}
	add_wait_behind(trail, until_ns);
}

void trail_close(struct trail *trail, uint64_t until_ns)
{
	switch (trail->state) {
	case UNSEEN:
		trail_add(trail,
			  (struct span){ .cause = CAUSE_UNKNOWN,
					 .cpu = NO_CPU },
			  until_ns);
		break;
	case RUNNING:
		trail_add(trail,
			  (struct span){ .cause = CAUSE_COMPUTING,
					 .cpu = trail->cpu },
			  until_ns);
		break;
	case SPINNING:
	case ASLEEP:
		trail_add(trail, trail->next, until_ns);
		break;
	case WAITING:
		trail_add_wait(trail, until_ns);
	}
}

void trail_begin_wait(struct trail *trail, uint32_t cpu, enum cause cause,
		      bool is_ready)
{
	trail->state = WAITING;
	trail->cpu = cpu;
	trail->next = (struct span){ .cause = cause };
	trail->is_ready = is_ready;
	trail->is_passed_over = false;
}
