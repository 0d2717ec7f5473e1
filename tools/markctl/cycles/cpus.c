// SPDX-License-Identifier: MIT
/* Works out from a history what each CPU was running. */
#include "cycles/overlay.h"
#include "cycles/timeline.h"

/* A CPU's task, as its last switch left it. */
struct occupant {
	struct markpool_task task;
	uint64_t since_ns;
	bool seen;
};

static void add_task(GArray *spans, struct catalog *catalog, uint32_t cpu,
		     const struct occupant *occupant, uint64_t until_ns)
{
	const struct span span = {
		.start_ns = occupant->since_ns,
		.ns = until_ns - occupant->since_ns,
		.cause = CAUSE_COMPUTING,
		.cpu = cpu,
		.task = catalog_task(catalog, &occupant->task),
	};

	if (span.ns && span.task.policy)
		g_array_append_val(spans, span);
}

/*
 * Not every switch is recorded. If a task leaves that was not seen to arrive, there
 * were others, and it is only known to have run at the end.
 */
static void see_switch(GArray *spans, struct catalog *catalog,
		       GArray *occupants, const struct markpool_entry *entry,
		       uint64_t from)
{
	struct occupant *occupant;

	if (entry->cpu >= occupants->len)
		g_array_set_size(occupants, entry->cpu + 1);
	occupant = &g_array_index(occupants, struct occupant, entry->cpu);
	if (!occupant->seen)
		occupant->since_ns = from;
	occupant->task = entry->tasks[0];
	add_task(spans, catalog, entry->cpu, occupant, entry->ns);
	*occupant = (struct occupant){ entry->tasks[1], entry->ns, true };
}

void timeline_of_cpus(GArray *spans, const struct history *history,
		      struct catalog *catalog, uint64_t from, uint64_t to)
{
	g_autoptr(GArray)
		occupants = g_array_new(false, true, sizeof(struct occupant));
	const struct markpool_entry *entry;
	struct span interrupt;

	for_each_entry(entry, at, history, from, to) {
		if (entry->kind == MARKPOOL_ENTRY_SWITCH &&
		    entry->cpu != RUN_NO_CPU)
			see_switch(spans, catalog, occupants, entry, from);
		if (entry->kind != MARKPOOL_ENTRY_INTERRUPT ||
		    entry->spell.start_ns < from)
			continue;
		interrupt = overlay_span(history, catalog, at);
		interrupt.task = (struct task){};
		g_array_append_val(spans, interrupt);
	}
	for (guint cpu = 0; cpu < occupants->len; cpu++) {
		const struct occupant *occupant =
			&g_array_index(occupants, struct occupant, cpu);

		/* Only a member's departure is sure to be recorded. */
		if (occupant->task.flags & MARKPOOL_TASK_MEMBER)
			add_task(spans, catalog, cpu, occupant, to);
	}
}
