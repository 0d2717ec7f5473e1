// SPDX-License-Identifier: MIT
/* A run's loops, as JSON and back. Stacks are given by their numbers. */
#include "saved/loops.h"

#include "cli.h"

/* Far above the longest chain of waiting threads that is followed. */
#define MAX_DEPTH 64

/* Users' files and scripts hold these names: a member here keeps its own. */
static const struct field task_fields[] = {
	FIELD(task, tid),      FIELD(task, name),   FIELD(task, policy),
	FIELD(task, priority), FIELD(task, own),    FIELD(task, kernel),
	FIELD(task, idle),     FIELD(task, hidden), {},
};

static const struct field span_fields[] = {
	FIELD_OF(TYPE_CAUSE, span, cause, NULL),
	FIELD(span, start_ns),
	FIELD(span, ns),
	FIELD(span, count),
	FIELD(span, depth),
	FIELD_OF(TYPE_CPU, span, cpu, NULL),
	FIELD_RECORD(span, task, task_fields),
	FIELD_RECORD(span, other, task_fields),
	FIELD(span, what),
	FIELD(span, inherits),
	FIELD(span, in_kernel),
	FIELD(span, stack),
	FIELD(span, other_stack),
	{},
};

static const struct field hot_spot_fields[] = {
	FIELD(hot_spot, count),
	FIELD(hot_spot, stack),
	{},
};

static const struct field cycle_fields[] = {
	FIELD(cycle, wall_ns),
	FIELD(cycle, start_ns),
	FIELD(cycle, view_start_ns),
	FIELD(cycle, latency_ns),
	FIELD(cycle, length_ns),
	FIELD(cycle, periods),
	FIELD(cycle, unfinished),
	FIELD(cycle, overruns),
	FIELD(cycle, first_wall_ns),
	FIELD(cycle, last_wall_ns),
	FIELD(cycle, lead),
	FIELD_ARRAY(cycle, parts, span_fields),
	FIELD_ARRAY(cycle, hot_spots, hot_spot_fields),
	FIELD_ARRAY(cycle, timeline, span_fields),
	FIELD_ARRAY(cycle, cpus, span_fields),
	{},
};

static const struct field bucket_fields[] = {
	FIELD(bucket, ns),
	FIELD(bucket, end_ns),
	FIELD(bucket, count),
	{},
};

static const struct field distribution_fields[] = {
	FIELD(distribution, median_ns),
	FIELD(distribution, p999_ns),
	FIELD(distribution, worst_ns),
	FIELD(distribution, total_ns),
	FIELD_ARRAY(distribution, buckets, bucket_fields),
	{},
};

static const struct field loop_fields[] = {
	FIELD(loop, pid),
	FIELD_RECORD(loop, task, task_fields),
	FIELD(loop, scope),
	FIELD(loop, by_module),
	FIELD(loop, call),
	FIELD(loop, stack),
	FIELD(loop, deadline_ns),
	FIELD(loop, period_ns),
	FIELD(loop, cycles),
	FIELD(loop, overruns),
	FIELD(loop, merged),
	FIELD_RECORD(loop, latency, distribution_fields),
	FIELD_RECORD(loop, length, distribution_fields),
	FIELD_ARRAY(loop, hot_spots, hot_spot_fields),
	{},
};

json_t *loops_write(const struct run *run, enum keys keys)
{
	json_t *loops = json_array();

	for_each_loop(loop, run) {
		json_t *object = fields_write(loop, loop_fields, keys);

		json_object_set_new(object, "kept",
				    fields_write_array(loop->kept, cycle_fields,
						       keys));
		json_array_append_new(loops, object);
	}
	return loops;
}

static bool read_loop(struct run *run, const json_t *object, GError **error)
{
	const json_t *kept = json_object_get(object, "kept");
	struct loop *loop = loop_new();

	g_ptr_array_add(run->loops, loop);
	if (!json_is_list(kept))
		return fail(error, "\"kept\" has a wrong value");
	for (size_t i = 0; i < json_array_size(kept); i++) {
		struct cycle cycle = cycle_new();
		bool ok = fields_read(run, &cycle, cycle_fields,
				      json_array_get(kept, i), error);

		g_array_append_val(loop->kept, cycle);
		if (!ok)
			return false;
	}
	return fields_read(run, loop, loop_fields, object, error);
}

bool loops_read(struct run *run, const json_t *loops, GError **error)
{
	if (!json_is_list(loops))
		return fail(error, "\"loops\" has a wrong value");
	for (size_t i = 0; i < json_array_size(loops); i++)
		if (!read_loop(run, json_array_get(loops, i), error))
			return false;
	return true;
}

static bool check_stack(const struct run *run, uint32_t stack, GError **error)
{
	return stack < run->stacks.count ||
	       fail(error, "a loop names stack %u, which is not there", stack);
}

static bool check_hot_spots(const struct run *run, const GArray *spots,
			    GError **error)
{
	for_each_item(const struct hot_spot, spot, spots)
		if (!check_stack(run, spot->stack, error))
			return false;
	return true;
}

static bool check_spans(const struct run *run, const GArray *spans,
			GError **error)
{
	for_each_item(const struct span, span, spans) {
		if (span->depth > MAX_DEPTH)
			return fail(error, "\"depth\" has a wrong value");
		if (span->ns > UINT64_MAX - span->start_ns)
			return fail(error, "a span ends too late");
		if (!check_stack(run, MAX(span->stack, span->other_stack),
				 error))
			return false;
	}
	return true;
}

static bool check_cycle(const struct run *run, const struct cycle *cycle,
			GError **error)
{
	uint32_t deepest = 0;

	for_each_item(const struct span, part, cycle->parts) {
		if (part->depth > deepest)
			return fail(error, "a part is nested in no other");
		deepest = part->depth + 1;
	}
	if (cycle->lead && cycle->lead >= cycle->parts->len)
		return fail(error, "\"lead\" names no part");
	return check_hot_spots(run, cycle->hot_spots, error) &&
	       check_spans(run, cycle->parts, error) &&
	       check_spans(run, cycle->timeline, error) &&
	       check_spans(run, cycle->cpus, error);
}

bool loops_check(const struct run *run, GError **error)
{
	int64_t overruns = 0;

	for_each_loop(loop, run) {
		if (__builtin_add_overflow(overruns, loop->overruns, &overruns))
			return fail(error, "the counts are too large");
		if (!check_stack(run, loop->stack, error) ||
		    !check_hot_spots(run, loop->hot_spots, error))
			return false;
		for_each_item(const struct cycle, cycle, loop->kept)
			if (!check_cycle(run, cycle, error))
				return false;
	}
	return true;
}
