// SPDX-License-Identifier: MIT
/* Where a loop's overruns computed, beside where its usual cycle does. */
#include "report/hot_spots.h"

#include "report/words.h"
#include "symbols/frame.h"

#define ENOUGH_SAMPLES 20

static const guint rows_shown[NR_SIDES] = { 4, 2 };

/* The nearest caller of @stack's own frame that is not the runtime's. */
static uint32_t own_caller(const struct run *run, uint32_t stack)
{
	do
		stack = run_caller(run, stack);
	while (stack && frame_owner(run_frame(run, stack)) <= OWNER_RUNTIME);
	return stack;
}

static char *row_key(const struct run *run, uint32_t stack)
{
	uint32_t own = stack_own_part(run, stack),
		 caller = own_caller(run, own);
	g_autofree char *function = own ? frame_function(run_frame(run, own)) :
					  NULL;
	g_autofree char *from =
		caller ? frame_position(run_frame(run, caller)) : NULL;

	return g_strjoin("\n", function ?: "", from, NULL);
}

static void add_side(struct comparison *all, GHashTable *numbers,
		     const struct run *run, const GArray *spots, enum side side)
{
	for_each_item(const struct hot_spot, spot, spots) {
		char *key = row_key(run, spot->stack);
		guint number =
			GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
		struct hot_row *row;

		if (!number)
			number = g_array_set_size(all->rows, all->rows->len + 1)
					 ->len;
		g_hash_table_insert(numbers, key, GUINT_TO_POINTER(number));
		row = &g_array_index(all->rows, struct hot_row, number - 1);
		if (spot->count > row->heaviest &&
		    (side == SIDE_OVERRUNS || !row->samples[SIDE_OVERRUNS])) {
			row->heaviest = spot->count;
			row->stack = spot->stack;
		}
		row->samples[side] += (double)spot->count;
		all->samples[side] += (double)spot->count;
	}
}

static int compare_rows(const void *a, const void *b, void *data)
{
	const enum side *side = data;
	double left = ((const struct hot_row *)a)->samples[*side];
	double right = ((const struct hot_row *)b)->samples[*side];

	return (left < right) - (left > right);
}

struct comparison compare_hot_spots(const struct run *run,
				    const struct loop *loop,
				    const struct cycle *cycle)
{
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray)
		rest = g_array_new(false, true, sizeof(struct hot_row));
	struct comparison result = { .rows = rest };

	add_side(&result, numbers, run, cycle->hot_spots, SIDE_OVERRUNS);
	add_side(&result, numbers, run, loop->hot_spots, SIDE_USUAL);
	result.rows = g_array_new(false, false, sizeof(struct hot_row));
	for (enum side side = 0; side < NR_SIDES; side++) {
		g_array_sort_with_data(rest, compare_rows, &side);
		for (guint i = 0; i < rows_shown[side] && rest->len; i++) {
			if (!g_array_index(rest, struct hot_row, 0)
				     .samples[side])
				break;
			g_array_append_vals(result.rows, rest->data, 1);
			g_array_remove_index(rest, 0);
		}
	}
	return result;
}

struct short_text hot_share(const struct comparison *comparison,
			    const struct hot_row *row, enum side side)
{
	double all = comparison->samples[side];

	return all ? text_format("%.0f%%", 100 * row->samples[side] / all) :
		     text_format("-");
}

char *hot_place(const struct run *run, uint32_t stack)
{
	uint32_t caller = own_caller(run, stack_own_part(run, stack));
	g_autofree char *place = place_text(run, stack);
	g_autofree char *from = caller ? place_text(run, caller) : NULL;

	return g_strjoin(", from ", place, from, NULL);
}

char *hot_remark(const struct run *run, const struct loop *loop,
		 const struct comparison *comparison)
{
	const double *samples = comparison->samples;
	const char *advice = !loop->by_module ? "; the module takes them" :
			     run_has_event(run, EVENT_CPU) ?
						"; a higher --hz takes more" :
						"; --profile takes more";

	if (!samples[SIDE_OVERRUNS])
		return g_strconcat("no sample shows where it computed", advice,
				   NULL);
	return g_strdup_printf(
		"samples: %.0f in these overruns, %.0f in usual cycles%s",
		samples[SIDE_OVERRUNS], samples[SIDE_USUAL],
		samples[SIDE_OVERRUNS] < ENOUGH_SAMPLES ? advice : "");
}
