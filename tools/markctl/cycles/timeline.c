// SPDX-License-Identifier: MIT
/* Works out what a thread did in a cycle, and what those that it waited for did. */
#include "cycles/timeline.h"

#include "cycles/overlay.h"
#include "cycles/replay.h"

/* How far a chain of threads that wait for each other is followed. */
#define MAX_DEPTH 3

static void trace(struct trail *trail, GArray *out, uint32_t depth);

/* Appends @wait, and then what the thread that it was for did meanwhile. */
static void follow(const struct trail *waiter, GArray *out, struct span wait)
{
	struct trail holder = {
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

static void trace(struct trail *trail, GArray *out, uint32_t depth)
{
	g_autoptr(GArray)
		spans = g_array_new(false, false, sizeof(struct span));
	uint64_t from = trail->since_ns;
	const struct markpool_entry *entry;

	trail->spans = spans;
	if (from < history_since(trail->history)) {
		trail->state = UNSEEN;
		trail_close(trail, history_since(trail->history));
	}
	for_each_entry(entry, at, trail->history, from, trail->end_ns)
		replay_entry(trail, at);
	trail_close(trail, trail->end_ns);
	overlay_apply(spans, trail->history, trail->catalog, trail->tid,
		      !depth);
	for_each_item(struct span, span, spans) {
		span->depth = depth;
		span->cpu = span->cpu == RUN_NO_CPU ? NO_CPU : span->cpu;
		span->task = span->task.name ? span->task : trail->task;
		follow(trail, out, *span);
	}
}

void timeline_of_lap(GArray *spans, const struct history *history,
		     struct catalog *catalog, const struct lap *lap)
{
	struct trail trail = {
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
		trail_begin_wait(&trail, NO_CPU, CAUSE_WOKEN_LATE, false);
	trace(&trail, spans, 0);
}
