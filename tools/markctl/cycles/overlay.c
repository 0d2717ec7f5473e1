// SPDX-License-Identifier: MIT
/* Takes page faults and interrupts out of the spans that they fell in. */
#include "cycles/overlay.h"

/* The next tick writes the faults that have been added up, at the latest. */
#define LOOK_AHEAD_NS 10000000

struct span overlay_span(const struct history *history, struct catalog *catalog,
			 uint64_t position)
{
	const struct markpool_entry *entry = history_at(history, position);
	const struct markpool_spell *spell = &entry->spell;
	struct span span = {
		.start_ns = MIN(spell->start_ns, entry->ns),
		.count = spell->count,
		.cause = CAUSE_OFF_CPU,
		.cpu = entry->cpu,
		.task.tid = spell->tid,
	};

	span.ns = MIN(spell->ns, entry->ns - span.start_ns);
	if (entry->kind == MARKPOOL_ENTRY_INTERRUPT) {
		span.cause = CAUSE_INTERRUPTS;
		span.what =
			catalog_name(catalog, spell->name, sizeof(spell->name));
	} else if (entry->kind == MARKPOOL_ENTRY_FAULTS) {
		span.cause = CAUSE_FAULTS;
		span.stack =
			catalog_stack(catalog, history, position, ROOM_FOR_ALL);
	}
	return span;
}

static uint64_t end_of(const struct span *span)
{
	return span->start_ns + span->ns;
}

static bool takes_from(const struct span *layer, const struct span *span,
		       uint32_t tid)
{
	if (span->cause == CAUSE_WOKEN_LATE)
		return layer->cause == CAUSE_INTERRUPTS &&
		       layer->cpu == span->cpu;
	return layer->task.tid == tid &&
	       (span->cause == CAUSE_COMPUTING ||
		(span->cause == CAUSE_FAULTS && span->cpu != NO_CPU));
}

/* Moves what @span has before @until_ns to @out, as a copy of @what. */
static void take(GArray *out, struct span *span, struct span *what,
		 uint64_t until_ns)
{
	struct span piece = *what;

	until_ns = MIN(until_ns, end_of(span));
	if (until_ns <= span->start_ns)
		return;
	piece.task = span->task;
	piece.start_ns = span->start_ns;
	piece.ns = until_ns - span->start_ns;
	g_array_append_val(out, piece);
	span->ns -= piece.ns;
	span->start_ns = until_ns;
	/* What is cut in two is still counted once. */
	what->count = 0;
}

static int compare_starts(const void *a, const void *b)
{
	return compare(((const struct span *)a)->start_ns,
		       ((const struct span *)b)->start_ns);
}

static void paint(GArray *spans, GArray *layers, uint32_t tid)
{
	g_autoptr(GArray) base = layers->len ? g_array_copy(spans) : NULL;
	guint first = 0;

	if (!base)
		return;
	g_array_sort(layers, compare_starts);
	g_array_set_size(spans, 0);
	for_each_item(struct span, span, base) {
		while (first < layers->len &&
		       end_of(&g_array_index(layers, struct span, first)) <=
			       span->start_ns)
			first++;
		for (guint at = first; at < layers->len; at++) {
			struct span *layer =
				&g_array_index(layers, struct span, at);

			if (layer->start_ns >= end_of(span))
				break;
			if (!takes_from(layer, span, tid))
				continue;
			take(spans, span, span, layer->start_ns);
			take(spans, span, layer, end_of(layer));
		}
		take(spans, span, span, end_of(span));
	}
}

void overlay_apply(GArray *spans, const struct history *history,
		   struct catalog *catalog, uint32_t tid, bool look_ahead)
{
	g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct span));
	g_autoptr(GArray)
		interrupts = g_array_new(false, false, sizeof(struct span));
	const struct markpool_entry *entry;
	uint64_t from, to;

	if (!spans->len)
		return;
	from = g_array_index(spans, struct span, 0).start_ns;
	to = end_of(&g_array_index(spans, struct span, spans->len - 1));
	for_each_entry(entry, at, history, from,
		       to + (look_ahead ? LOOK_AHEAD_NS : 0)) {
		bool is_interrupt = entry->kind == MARKPOOL_ENTRY_INTERRUPT;
		struct span layer;

		if (!is_interrupt && ((entry->kind != MARKPOOL_ENTRY_FAULTS &&
				       entry->kind != RUN_ENTRY_OFF_CPU) ||
				      entry->spell.tid != tid))
			continue;
		if (entry->spell.start_ns >= to)
			continue;
		layer = overlay_span(history, catalog, at);
		g_array_append_val(is_interrupt ? interrupts : own, layer);
	}
	/* An interrupt can fall within a fault, so it is painted over that. */
	paint(spans, own, tid);
	paint(spans, interrupts, tid);
}
