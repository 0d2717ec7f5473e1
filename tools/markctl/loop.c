// SPDX-License-Identifier: MIT
/* The part of a run that is about time. */
#include "loop.h"

#define CAUSE_NAME(id, name) name,
const char *const cause_names[NR_CAUSES + 1] = { CAUSES(CAUSE_NAME) };

#define ARRAY_OF(type) g_array_new(false, true, sizeof(type))

struct cycle cycle_new(void)
{
	return (struct cycle){
		.hot_spots = ARRAY_OF(struct hot_spot),
		.parts = ARRAY_OF(struct span),
		.timeline = ARRAY_OF(struct span),
		.cpus = ARRAY_OF(struct span),
	};
}

void cycle_clear(struct cycle *cycle)
{
	g_array_unref(cycle->hot_spots);
	g_array_unref(cycle->parts);
	g_array_unref(cycle->timeline);
	g_array_unref(cycle->cpus);
}

struct loop *loop_new(void)
{
	struct loop *loop = g_new0(struct loop, 1);

	loop->latency.buckets = ARRAY_OF(struct bucket);
	loop->length.buckets = ARRAY_OF(struct bucket);
	loop->hot_spots = ARRAY_OF(struct hot_spot);
	loop->kept = ARRAY_OF(struct cycle);
	g_array_set_clear_func(loop->kept, (GDestroyNotify)cycle_clear);
	return loop;
}

void loop_free(struct loop *loop)
{
	g_array_unref(loop->latency.buckets);
	g_array_unref(loop->length.buckets);
	g_array_unref(loop->hot_spots);
	g_array_unref(loop->kept);
	g_free(loop);
}
