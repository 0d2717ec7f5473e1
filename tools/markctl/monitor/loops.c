// SPDX-License-Identifier: MIT
/* Gives a run the loops that its flight recorder has found. */
#include "monitor/loops.h"

#include "monitor/deadlines.h"
#include "judge/waits.h"
#include "source/frames.h"

struct namer {
	const struct monitor *monitor;
	const struct catalog *catalog;
	struct symbols *symbols;
	GHashTable *stacks; /* from the catalog's number to the run's */
};

static void name(const struct namer *namer, uint32_t *stack)
{
	const struct raw_stack *raw = catalog_get(namer->catalog, *stack);
	void *number = GUINT_TO_POINTER(*stack);

	*stack = GPOINTER_TO_UINT(g_hash_table_lookup(namer->stacks, number));
	if (*stack || !raw)
		return;
	*stack = frames_name(namer->symbols,
			     monitor_image(namer->monitor, raw->source),
			     raw->frames, raw->depth);
	g_hash_table_insert(namer->stacks, number, GUINT_TO_POINTER(*stack));
}

static void name_spots(const struct namer *namer, GArray *spots)
{
	for_each_item(struct hot_spot, spot, spots)
		name(namer, &spot->stack);
}

/* The module knows only glibc's mutexes for locks. Others show by their names. */
static void name_spans(const struct namer *namer, GArray *spans)
{
	for_each_item(struct span, span, spans) {
		name(namer, &span->stack);
		name(namer, &span->other_stack);
		if (span->cause == CAUSE_BLOCKED &&
		    waits_is_for_lock(namer->monitor->run, span->stack))
			span->cause = CAUSE_LOCK;
	}
}

void loops_gather(struct recorder *recorder, struct symbols *symbols)
{
	g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
	struct run *run = recorder->monitor->run;
	const struct namer namer = { recorder->monitor,
				     cycles_catalog(recorder->cycles), symbols,
				     stacks };

	deadlines_note_gaps(recorder,
			    cycles_finish(recorder->cycles, run->loops));
	for_each_loop(loop, run) {
		name(&namer, &loop->stack);
		name_spots(&namer, loop->hot_spots);
		for_each_item(struct cycle, cycle, loop->kept) {
			name_spots(&namer, cycle->hot_spots);
			name_spans(&namer, cycle->parts);
			name_spans(&namer, cycle->timeline);
		}
	}
}
