// SPDX-License-Identifier: MIT
/* JSON: the run's description, with its verdict, sites, stacks and functions. */
#include "report/json.h"

#include "saved/description.h"
#include "report/explain.h"
#include "report/histogram.h"
#include "report/sites.h"
#include "report/format.h"
#include "judge/verdict.h"

struct writer {
	const struct run *run;
	GHashTable *frames; /* caches the JSON of each frame */
};

static json_t *frame_json(struct writer *writer, uint32_t stack)
{
	const struct frame *frame = run_frame(writer->run, stack);
	json_t *json = g_hash_table_lookup(writer->frames, frame);

	if (!json) {
		json = json_pack(
			"{s:s?, s:s?, s:o, s:b, s:s?, s:o}", "function",
			frame->function, "file", frame->file, "line",
			frame->file ? json_integer(frame->line) : json_null(),
			"inlined", frame->inlined, "object", frame->object,
			"offset", json_from_number(frame->offset));
		g_hash_table_insert(writer->frames, (void *)frame, json);
	}
	return json_incref(json);
}

static json_t *place_json(struct writer *writer, uint32_t stack)
{
	return stack ? frame_json(writer, stack_own_part(writer->run, stack)) :
		       json_null();
}

static json_t *stack_json(struct writer *writer, uint32_t stack)
{
	json_t *frames = json_array();

	for (; stack; stack = run_caller(writer->run, stack))
		json_array_append_new(frames, frame_json(writer, stack));
	return frames;
}

static json_t *other_json(struct writer *writer, const struct sample *sum)
{
	if (!sum->other_role)
		return json_null();
	return json_pack("{s:o, s:o, s:o}", "role",
			 json_integer(sum->other_role - 1), "place",
			 place_json(writer, sum->other_stack), "stack",
			 stack_json(writer, sum->other_stack));
}

static json_t *site_json(struct writer *writer, const struct site *site)
{
	const struct sample *sum = &site->sum;
	json_t *threads = json_array(), *roles = json_array();
	uint32_t last = 0;
	json_t *json;

	for_each_item(const struct sample, sample, site->threads) {
		if (sample->tid != last)
			json_array_append_new(threads,
					      json_integer(sample->tid));
		if (sample->role)
			json_array_append_new(roles,
					      json_integer(sample->role - 1));
		last = sample->tid;
	}
	json = json_pack(
		"{s:s, s:s, s:s, s:o, s:o, s:o, s:s?, s:o, s:o, s:o, s:o}",
		"event", event_names[site->event], "action",
		action_names[sum->action] ?: event_names[site->event], "phase",
		phase_names[sum->phase], "count", json_from_number(sum->count),
		"bytes", json_from_number(sum->bytes), "first_ns",
		json_from_number(sum->first_ns), "mapping", sum->mapping,
		"threads", threads, "roles", roles, "place",
		place_json(writer, sum->stack), "stack",
		stack_json(writer, sum->stack));
	json_object_update_new(
		json, json_pack("{s:s, s:s?, s:o, s:o, s:o}", "context",
				context_names[sum->context], "call", sum->call,
				"total_ns", json_from_number(sum->total_ns),
				"longest_ns", json_from_number(sum->longest_ns),
				"other", other_json(writer, sum)));
	return json;
}

/* Returns the array that is to hold its sites. */
static json_t *extend_process(struct writer *writer,
			      const struct process *process, json_t *json)
{
	json_t *sites = json_array();

	/* A saved run has the number of a stack here. */
	json_object_set_new(json, "full_stack",
			    stack_json(writer, process->full_stack));
	json_object_set_new(
		json, "samples",
		json_from_number(process_count(process, EVENT_CPU)));
	json_object_set_new(json, "achieved_hz",
			    json_real(process_rate(process)));
	json_object_set_new(json, "sites", sites);
	return sites;
}

/* Replaces each stack number, anywhere in @json, with the frames of that stack. */
static void expand_stacks(struct writer *writer, json_t *json)
{
	static const char *const keys[][2] = {
		{ "stack", "place" },
		{ "other_stack", "other_place" },
	};
	const char *key;
	json_t *item;
	size_t i;

	json_array_foreach(json, i, item)
		expand_stacks(writer, item);
	json_object_foreach(json, key, item)
		expand_stacks(writer, item);
	for (i = 0; i < G_N_ELEMENTS(keys); i++) {
		const json_t *number = json_object_get(json, keys[i][0]);
		uint32_t stack = json_integer_value(number);

		if (!number)
			continue;
		json_object_set_new(json, keys[i][0],
				    stack_json(writer, stack));
		json_object_set_new(json, keys[i][1],
				    place_json(writer, stack));
	}
}

static void extend_loop(struct writer *writer, const struct loop *loop,
			json_t *json)
{
	json_t *kept = json_object_get(json, "kept");
	size_t at = 0;

	expand_stacks(writer, json);
	for_each_item(const struct cycle, cycle, loop->kept) {
		g_autofree char *summary = cycle_summary(writer->run, cycle);

		json_object_set_new(json_array_get(kept, at++), "summary",
				    json_from_text(summary));
	}
}

json_t *json_of_site(const struct run *run, const struct site *site)
{
	g_autoptr(GHashTable) frames = json_cache_new();

	return site_json(&(struct writer){ run, frames }, site);
}

json_t *json_of_stack(const struct run *run, uint32_t stack)
{
	g_autoptr(GHashTable) frames = json_cache_new();
	struct writer writer = { run, frames };

	return json_pack("{s:o, s:o}", "place", place_json(&writer, stack),
			 "stack", stack_json(&writer, stack));
}

static void extend(const struct run *run, json_t *json, unsigned int events)
{
	json_t *processes = json_object_get(json, "processes");
	json_t *loops = json_object_get(json, "loops");
	g_autoptr(GHashTable) frames = json_cache_new();
	g_autoptr(GHashTable) arrays = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray)
		sites = sites_new(run, events & SITE_EVENTS, BY_WHOLE_STACK);
	struct writer writer = { run, frames };

	for (guint i = 0; i < run->processes->len; i++)
		g_hash_table_insert(
			arrays, run->processes->pdata[i],
			extend_process(&writer, run->processes->pdata[i],
				       json_array_get(processes, i)));
	for_each_item(const struct site, site, sites)
		json_array_append_new(g_hash_table_lookup(arrays,
							  site->process),
				      site_json(&writer, site));
	for (guint i = 0; i < run->loops->len; i++)
		extend_loop(&writer, run->loops->pdata[i],
			    json_array_get(loops, i));
}

static json_t *row_json(const struct row *row)
{
	json_t *callers = json_array();

	for_each_item(const struct caller, caller, row->callers)
		json_array_append_new(
			callers,
			json_pack("{s:s, s:o}", "name", caller->function->name,
				  "total", json_from_number(caller->total)));
	return json_pack("{s:s, s:s?, s:o, s:o, s:o}", "name",
			 row->function->name, "object", row->function->object,
			 "self", json_from_number(row->self), "total",
			 json_from_number(row->total), "callers", callers);
}

static json_t *functions_json(const struct run *run, enum event event)
{
	struct view *view = view_new(run, event);
	g_autoptr(GArray) histogram = histogram_new(view);
	json_t *functions = json_array();

	for_each_item(const struct row, row, histogram)
		json_array_append_new(functions, row_json(row));
	view_free(view);
	return functions;
}

void format_json(const struct request *request, FILE *out)
{
	const struct run *run = request->run;
	json_auto_t *json = json_pack(
		"{s:i, s:s, s:o}", "version", JSON_VERSION, "verdict",
		verdict_names[run_verdict(run)], "exit_status",
		run->profile_only ? json_null() :
				    json_integer(run_exit_status(run)));

	json_object_update_new(json, description_write(run, ALL_KEYS));
	extend(run, json,
	       request->cycles	     ? 0 :
	       request->event_chosen ? EVENT_BIT(request->event) :
				       SITE_EVENTS);
	json_object_set_new(json, "event",
			    json_string(event_names[request->event]));
	json_object_set_new(json, "functions",
			    functions_json(run, request->event));
	json_dumpf(json, out, JSON_COMPACT);
	fputc('\n', out);
}
