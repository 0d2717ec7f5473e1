// SPDX-License-Identifier: MIT
/* Adds up a timeline and its samples, by kind. */
#include "cycles/parts.h"

/* Beyond this many parts of one whole, only their causes tell them apart. */
#define MAX_PARTS 32

#define MAX_HOT_SPOTS 2048

struct sum {
	struct span span;
	uint64_t longest_ns; /* of its spans, which gives it its stacks */
	GPtrArray *parts; /* of struct sum */
};

static void sum_free(void *data)
{
	struct sum *sum = data;

	g_ptr_array_unref(sum->parts);
	g_free(sum);
}

static struct sum *sum_new(const struct span *span)
{
	struct sum *sum = g_new0(struct sum, 1);

	sum->span = *span;
	sum->span.start_ns = 0;
	sum->span.ns = 0;
	sum->span.count = 0;
	sum->parts = g_ptr_array_new_with_free_func(sum_free);
	return sum;
}

static bool is_alike(const struct span *a, const struct span *b)
{
	if (a->cause != b->cause || a->cause == CAUSE_FAULTS)
		return a->cause == b->cause;
	return a->other.tid == b->other.tid && a->other.idle == b->other.idle &&
	       a->other.hidden == b->other.hidden && a->what == b->what &&
	       (a->stack == b->stack ||
		(a->cause != CAUSE_LOCK && a->cause != CAUSE_BLOCKED));
}

static struct sum *find_sum(GPtrArray *sums, const struct span *span)
{
	const struct span plain = { .cause = span->cause,
				    .depth = span->depth,
				    .cpu = span->cpu,
				    .task = span->task };

	for (guint at = 0; at < sums->len; at++) {
		struct sum *sum = sums->pdata[at];

		if (at == MAX_PARTS)
			span = &plain;
		if (is_alike(&sum->span, span))
			return sum;
	}
	g_ptr_array_add(sums, sum_new(sums->len < MAX_PARTS ? span : &plain));
	return sums->pdata[sums->len - 1];
}

static void add_span(struct sum *sum, const struct span *span)
{
	struct span *total = &sum->span;

	total->ns += span->ns;
	total->count += span->count;
	if (total->cpu != span->cpu)
		total->cpu = NO_CPU;
	if (span->cause == CAUSE_FAULTS) {
		total->stack = total->stack ?: span->stack;
	} else if (span->ns > sum->longest_ns && is_alike(total, span)) {
		sum->longest_ns = span->ns;
		total->task = span->task;
		total->other = span->other;
		total->stack = span->stack;
		total->other_stack = span->other_stack;
	}
}

static int compare_sums(const void *a, const void *b)
{
	return compare((*(const struct sum *const *)b)->span.ns,
		       (*(const struct sum *const *)a)->span.ns);
}

static void flatten(GArray *parts, GPtrArray *sums)
{
	g_ptr_array_sort(sums, compare_sums);
	for (guint at = 0; at < sums->len; at++) {
		const struct sum *sum = sums->pdata[at];

		g_array_append_vals(parts, &sum->span, 1);
		flatten(parts, sum->parts);
	}
}

void parts_add_up(GArray *parts, const GArray *timeline)
{
	g_autoptr(GPtrArray) top = g_ptr_array_new_with_free_func(sum_free);
	g_autoptr(GPtrArray) levels = g_ptr_array_new();

	g_ptr_array_add(levels, top);
	for_each_item(const struct span, span, timeline) {
		struct sum *sum = find_sum(levels->pdata[span->depth], span);

		add_span(sum, span);
		g_ptr_array_set_size(levels, (int)span->depth + 1);
		g_ptr_array_add(levels, sum->parts);
	}
	flatten(parts, top);
}

uint32_t parts_lead(const GArray *parts, uint64_t usual_ns)
{
	uint64_t causes[NR_CAUSES] = {};
	const struct span *lead = NULL;

	for_each_item(const struct span, part, parts)
		causes[part->cause] += part->depth ? 0 : part->ns;
	causes[CAUSE_COMPUTING] -= MIN(causes[CAUSE_COMPUTING], usual_ns);
	for_each_item(const struct span, part, parts)
		if (!part->depth &&
		    (!lead || causes[part->cause] > causes[lead->cause]))
			lead = part;
	return lead ? lead - (const struct span *)parts->data : 0;
}

/* Until they are ranked, they are in the order of their stacks. */
static void count_sample(GArray *spots, uint32_t stack)
{
	const struct hot_spot fresh = { stack, 1 };
	guint low = 0, high = spots->len;

	while (low < high) {
		guint middle = (low + high) / 2;
		struct hot_spot *spot =
			&g_array_index(spots, struct hot_spot, middle);

		if (spot->stack == stack) {
			spot->count++;
			return;
		}
		if (spot->stack < stack)
			low = middle + 1;
		else
			high = middle;
	}
	if (stack && spots->len >= MAX_HOT_SPOTS)
		count_sample(spots, 0);
	else
		g_array_insert_vals(spots, low, &fresh, 1);
}

void hot_spots_add(GArray *spots, const struct history *history,
		   struct catalog *catalog, uint32_t tid, uint64_t from,
		   uint64_t to, enum catalog_room room)
{
	const struct markpool_entry *entry;

	for_each_entry(entry, at, history, from, to)
		if (entry->kind == MARKPOOL_ENTRY_SAMPLE &&
		    !(entry->flags & ~MARKPOOL_ENTRY_REALTIME) &&
		    entry->activity.task.tid == tid)
			count_sample(spots,
				     catalog_stack(catalog, history, at, room));
}

static int compare_spots(const void *a, const void *b)
{
	return compare(((const struct hot_spot *)b)->count,
		       ((const struct hot_spot *)a)->count);
}

void hot_spots_rank(GArray *spots)
{
	g_array_sort(spots, compare_spots);
}

void parts_place(GArray *parts, const struct history *history,
		 struct catalog *catalog, uint64_t from, uint64_t to)
{
	for_each_item(struct span, part, parts) {
		g_autoptr(GArray) spots = NULL;

		if (part->cause != CAUSE_COMPUTING)
			continue;
		spots = g_array_new(false, false, sizeof(struct hot_spot));
		hot_spots_add(spots, history, catalog, part->task.tid, from, to,
			      ROOM_FOR_ALL);
		hot_spots_rank(spots);
		if (spots->len)
			part->stack =
				g_array_index(spots, struct hot_spot, 0).stack;
	}
}
