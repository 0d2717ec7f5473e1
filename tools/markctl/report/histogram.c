// SPDX-License-Identifier: MIT
/* A view, flattened: each function's own and total weight, and its callers. */
#include "report/histogram.h"

#include "report/words.h"

/* The total of some nodes, without those that lie under another of them. */
struct tally {
	uint64_t total;
	/* The weight that lies left of the last counted node's right edge. */
	uint64_t covered;
};

/* Nodes come depth first, so one that starts under another lies within it. */
static void tally_add(struct tally *tally, uint64_t start, uint64_t total)
{
	if (start < tally->covered)
		return;
	tally->total += total;
	tally->covered = start + total;
}

static int compare_callers(const void *a, const void *b)
{
	const struct caller *left = a, *right = b;

	return compare(right->total, left->total) ?:
		       compare((uintptr_t)left->function,
			       (uintptr_t)right->function);
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	return compare(right->self, left->self) ?:
		       compare(right->total, left->total);
}

static void row_clear(void *row)
{
	g_array_unref(((struct row *)row)->callers);
}

/*
 * @calls has a node for each function, whose number is the function's plus
 * one, and under it one for each of its callers. Returns their tallies.
 */
static GArray *tally_calls(const struct view *view, struct tree *calls,
			   struct row *rows)
{
	GArray *tallies = g_array_new(false, true, sizeof(struct tally));
	g_autofree uint32_t *path = g_new0(uint32_t, view->levels);
	uint64_t start = 0;

	for (uint32_t function = 0; function < view->functions->len; function++)
		tree_child(calls, TREE_ROOT, function);
	for_each_item(const struct view_node, node, view->nodes) {
		uint32_t callee = node->function + 1, call = callee;

		path[node->depth] = node->function;
		if (node->depth)
			call = tree_child(calls, callee, path[node->depth - 1]);
		if (tallies->len < calls->count)
			g_array_set_size(tallies, calls->capacity);
		tally_add(&g_array_index(tallies, struct tally, callee), start,
			  node->total);
		tally_add(&g_array_index(tallies, struct tally, call), start,
			  node->total);
		rows[node->function].self += node->self;
		start += node->self;
	}
	return tallies;
}

GArray *histogram_new(const struct view *view)
{
	GArray *histogram = g_array_new(false, true, sizeof(struct row));
	g_autoptr(GArray) tallies = NULL;
	struct tree calls;
	struct row *rows;

	g_array_set_clear_func(histogram, row_clear);
	rows = (struct row *)g_array_set_size(histogram, view->functions->len)
		       ->data;
	tree_init(&calls);
	tallies = tally_calls(view, &calls, rows);
	for (uint32_t node = 1; node < calls.count; node++) {
		struct tree_node call = calls.nodes[node];
		struct caller caller = {
			view_function(view, call.label),
			g_array_index(tallies, struct tally, node).total
		};

		if (call.parent) {
			g_array_append_val(rows[call.parent - 1].callers,
					   caller);
			continue;
		}
		rows[call.label].function = caller.function;
		rows[call.label].total = caller.total;
		rows[call.label].callers =
			g_array_new(false, false, sizeof(caller));
	}
	tree_clear(&calls);
	for_each_item(struct row, row, histogram)
		g_array_sort(row->callers, compare_callers);
	g_array_sort(histogram, compare_rows);
	return histogram;
}

static void print_name(const struct function *function, FILE *out)
{
	g_autofree char *name = brief_name(function->name);
	const char *library =
		function->object ? text_basename(function->object) : "";

	fputs(name, out);
	if (*library &&
	    !(g_str_has_prefix(name, library) && name[strlen(library)] == '+'))
		fprintf(out, "  (%s)", library);
	fputc('\n', out);
}

static void print_row_callers(const struct row *row, FILE *out,
			      unsigned int most)
{
	for (guint i = 0; i < MIN(row->callers->len, most); i++) {
		const struct caller *caller =
			&g_array_index(row->callers, struct caller, i);

		fprintf(out, "%31.0f%% from ",
			100.0 * (double)caller->total / (double)row->total);
		print_name(caller->function, out);
	}
}

void histogram_print(const struct run *run, FILE *out, unsigned int rows,
		     unsigned int callers)
{
	struct view *view = view_new(run, EVENT_CPU);
	g_autoptr(GArray) histogram = histogram_new(view);

	if (histogram->len)
		fprintf(out, "%7s %6s %10s  %s\n", "self", "total", "samples",
			"function");
	for (guint i = 0; i < MIN(histogram->len, rows); i++) {
		const struct row *row =
			&g_array_index(histogram, struct row, i);

		fprintf(out, "%6.1f%% %5.1f%% %10s  ",
			view_percent(view, row->self),
			view_percent(view, row->total),
			text_count(row->self).text);
		print_name(row->function, out);
		print_row_callers(row, out, callers);
	}
	if (callers)
		print_more(out, histogram->len, rows, "; --top 0 lists all");
	view_free(view);
}
