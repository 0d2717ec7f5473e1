// SPDX-License-Identifier: MIT
/* All of a run but its stacks and samples, as JSON and back. */
#include "saved/description.h"

#include "cli.h"
#include "saved/loops.h"

/* The members' names are the keys in users' files, so never rename one. */
static const struct field run_fields[] = {
	FIELD(run, command),
	FIELD(run, seal),
	FIELD(run, late),
	FIELD(run, thread),
	FIELD(run, match),
	FIELD(run, forbid),
	FIELD(run, pin),
	FIELD(run, relaxed),
	FIELD(run, stopped),
	FIELD(run, skipped),
	FIELD(run, ended),
	FIELD(run, exit_code),
	FIELD(run, signal),
	FIELD(run, duration_ns),
	FIELD(run, forbid_in_scope),
	FIELD(run, median_call_ns),
	FIELD(run, longest_call_ns),
	FIELD(run, within),
	FIELD(run, deadline),
	FIELD(run, attached),
	{},
};

static const struct field thread_fields[] = {
	FIELD(thread, tid),	 FIELD(thread, name),	 FIELD(thread, policy),
	FIELD(thread, priority), FIELD(thread, checked), {},
};

static const struct field role_fields[] = {
	FIELD(thread, tid),    FIELD(thread, name),
	FIELD(thread, policy), FIELD(thread, priority),
	FIELD(thread, checks), FIELD(thread, checked_ns),
	FIELD(thread, calls),  {},
};

static const struct field pool_fields[] = {
	FIELD(pool, name),
	FIELD(pool, size),
	FIELD(pool, pinned_bytes),
	FIELD(pool, seals),
	{},
};

static const struct field process_fields[] = {
	FIELD(process, pid),
	FIELD(process, name),
	FIELD(process, program),
	FIELD(process, module),
	FIELD(process, sealed),
	FIELD(process, own_seal),
	FIELD(process, sealed_ns),
	FIELD(process, pinned_bytes),
	FIELD(process, stack_bytes),
	FIELD(process, stack_pinned_bytes),
	FIELD(process, unwatched_faults),
	FIELD(process, bounded),
	FIELD(process, heap_bytes),
	FIELD(process, peak_bytes),
	FIELD(process, suggested_bytes),
	FIELD(process, full_count),
	FIELD(process, full_request_bytes),
	FIELD(process, full_free_bytes),
	FIELD(process, full_largest_bytes),
	FIELD(process, full_stack),
	FIELD(process, hz),
	FIELD(process, cpu_ns),
	FIELD_ARRAY(process, roles, role_fields),
	FIELD_ARRAY(process, pools, pool_fields),
	{},
};

static const char *const note_keys[NR_NOTE_KINDS] = {
	[NOTE_REFUSAL] = "refusals",
	[NOTE_UNCHECKED] = "unchecked",
	[NOTE_REMARK] = "remarks",
	[NOTE_DOUBT] = "doubts",
};

json_t *description_write_pools(const struct process *process)
{
	return fields_write_array(process->pools, pool_fields, ALL_KEYS);
}

static json_t *write_process(const struct process *process)
{
	json_t *object = fields_write(process, process_fields, ALL_KEYS);
	json_t *dropped = json_object();

	for (int event = 0; event < NR_EVENTS; event++)
		json_object_set_new(dropped, event_names[event],
				    json_from_number(process->dropped[event]));
	json_object_set_new(object, "dropped", dropped);
	json_object_set_new(object, "threads",
			    fields_write_array(process->threads, thread_fields,
					       ALL_KEYS));
	return object;
}

json_t *description_write(const struct run *run, enum keys in_loops)
{
	json_t *object = fields_write(run, run_fields, ALL_KEYS),
	       *processes = json_array();

	for (int kind = 0; kind < NR_NOTE_KINDS; kind++) {
		json_t *notes = json_array();

		for_each_note(note, run, kind)
			json_array_append_new(notes, json_from_text(note));
		json_object_set_new(object, note_keys[kind], notes);
	}
	for_each_process(process, run)
		json_array_append_new(processes, write_process(process));
	json_object_set_new(object, "processes", processes);
	json_object_set_new(object, "loops", loops_write(run, in_loops));
	return object;
}

static bool read_process(struct run *run, json_t *object, GError **error)
{
	struct process *process = run_add_process(run, 0);
	json_t *dropped = json_object_get(object, "dropped"), *item;
	size_t i;

	if (!fields_read(run, process, process_fields, object, error))
		return false;
	for (int event = 0; event < NR_EVENTS; event++)
		if (!json_to_number(json_object_get(dropped,
						    event_names[event]),
				    &process->dropped[event]))
			return fail(error, "\"dropped\" has a wrong value");
	json_array_foreach(json_object_get(object, "threads"), i, item) {
		struct thread thread = {};

		if (!fields_read(run, &thread, thread_fields, item, error))
			return false;
		*process_thread(process, thread.tid) = thread;
	}
	return true;
}

bool description_read(struct run *run, json_t *description, GError **error)
{
	json_t *item;
	size_t i;

	if (!fields_read(run, run, run_fields, description, error))
		return false;
	for (int kind = 0; kind < NR_NOTE_KINDS; kind++) {
		json_array_foreach(json_object_get(description,
						   note_keys[kind]),
				   i, item) {
			if (!json_is_string(item))
				return fail(error, "\"%s\" has a wrong value",
					    note_keys[kind]);
			g_ptr_array_add(
				run->notes[kind],
				(char *)run_text(run, json_string_value(item)));
		}
	}
	json_array_foreach(json_object_get(description, "processes"), i, item)
		if (!read_process(run, item, error))
			return false;
	return loops_read(run, json_object_get(description, "loops"), error);
}
