// SPDX-License-Identifier: MIT
/* All of a run but its stacks and samples, as JSON and back. */
#include "saved/description.h"

#include "cli.h"

enum field_type {
	FIELD_TEXT,
	FIELD_BOOL,
	FIELD_U32,
	FIELD_U64
};

/* A member of a structure, and its key. A table of them ends in a NULL key. */
struct field {
	const char *key;
	enum field_type type;
	size_t offset;
};

/* clang-format off */
#define FIELD(record, member) {					\
	#member,						\
	_Generic(((struct record *)NULL)->member,		\
		 const char *: FIELD_TEXT, bool: FIELD_BOOL,	\
		 uint32_t: FIELD_U32, uint64_t: FIELD_U64),	\
	offsetof(struct record, member)				\
}
/* clang-format on */

/* Users' files and scripts hold these names: a member here keeps its own. */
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

static const char *const note_keys[NR_NOTE_KINDS] = {
	[NOTE_REFUSAL] = "refusals",
	[NOTE_UNCHECKED] = "unchecked",
	[NOTE_REMARK] = "remarks",
};

json_t *json_from_number(uint64_t number)
{
	return number > INT64_MAX ? json_real((double)number) :
				    json_integer((json_int_t)number);
}

json_t *json_from_text(const char *text)
{
	return text ? json_string_nocheck(text) : json_null();
}

static json_t *write_value(enum field_type type, const void *member)
{
	switch (type) {
	case FIELD_TEXT:
		return json_from_text(*(const char *const *)member);
	case FIELD_BOOL:
		return json_boolean(*(const bool *)member);
	case FIELD_U32:
		return json_from_number(*(const uint32_t *)member);
	default:
		return json_from_number(*(const uint64_t *)member);
	}
}

static json_t *write_record(const void *record, const struct field *field)
{
	json_t *object = json_object();

	for (; field->key; field++)
		json_object_set_new(
			object, field->key,
			write_value(field->type,
				    (const char *)record + field->offset));
	return object;
}

json_t *description_write_pools(const struct process *process)
{
	json_t *pools = json_array();

	for_each_item(const struct pool, pool, process->pools)
		json_array_append_new(pools, write_record(pool, pool_fields));
	return pools;
}

static json_t *write_process(const struct process *process)
{
	json_t *object = write_record(process, process_fields);
	json_t *dropped = json_object(), *threads = json_array();
	json_t *roles = json_array();

	for (int event = 0; event < NR_EVENTS; event++)
		json_object_set_new(dropped, event_names[event],
				    json_from_number(process->dropped[event]));
	for_each_item(const struct thread, thread, process->threads)
		json_array_append_new(threads,
				      write_record(thread, thread_fields));
	for_each_item(const struct thread, role, process->roles)
		json_array_append_new(roles, write_record(role, role_fields));
	json_object_set_new(object, "dropped", dropped);
	json_object_set_new(object, "threads", threads);
	json_object_set_new(object, "roles", roles);
	json_object_set_new(object, "pools", description_write_pools(process));
	return object;
}

json_t *description_write(const struct run *run)
{
	json_t *object = write_record(run, run_fields),
	       *processes = json_array();

	for (int kind = 0; kind < NR_NOTE_KINDS; kind++) {
		json_t *notes = json_array();

		for (guint i = 0; i < run->notes[kind]->len; i++)
			json_array_append_new(
				notes,
				json_from_text(run->notes[kind]->pdata[i]));
		json_object_set_new(object, note_keys[kind], notes);
	}
	for_each_process(process, run)
		json_array_append_new(processes, write_process(process));
	json_object_set_new(object, "processes", processes);
	return object;
}

static bool read_number(const json_t *value, uint64_t most, uint64_t *number)
{
	double real = json_real_value(value);

	if (json_is_integer(value) && json_integer_value(value) >= 0)
		*number = json_integer_value(value);
	else if (real >= 0x1p63 && real <= 0x1p64)
		*number = real < 0x1p64 ? (uint64_t)real : UINT64_MAX;
	else
		return false;
	return *number <= most;
}

/* Returns whether @value is of the type. */
static bool read_value(struct run *run, enum field_type type, void *member,
		       const json_t *value)
{
	uint64_t number;

	if (!value || json_is_null(value))
		return true;
	switch (type) {
	case FIELD_TEXT:
		*(const char **)member =
			run_text(run, json_string_value(value));
		return json_is_string(value);
	case FIELD_BOOL:
		*(bool *)member = json_is_true(value);
		return json_is_boolean(value);
	case FIELD_U32:
		if (!read_number(value, UINT32_MAX, &number))
			return false;
		*(uint32_t *)member = number;
		return true;
	default:
		return read_number(value, UINT64_MAX, member);
	}
}

static bool read_record(struct run *run, void *record,
			const struct field *field, const json_t *object,
			GError **error)
{
	if (!json_is_object(object))
		return fail(error, "a record is no object");
	for (; field->key; field++)
		if (!read_value(run, field->type,
				(char *)record + field->offset,
				json_object_get(object, field->key)))
			return fail(error, "\"%s\" has a wrong value",
				    field->key);
	return true;
}

static bool read_process(struct run *run, json_t *object, GError **error)
{
	struct process *process = run_add_process(run, 0);
	json_t *dropped = json_object_get(object, "dropped"), *item;
	size_t i;

	if (!read_record(run, process, process_fields, object, error))
		return false;
	for (int event = 0; event < NR_EVENTS; event++)
		if (!read_value(run, FIELD_U64, &process->dropped[event],
				json_object_get(dropped, event_names[event])))
			return fail(error, "\"dropped\" has a wrong value");
	json_array_foreach(json_object_get(object, "threads"), i, item) {
		struct thread thread = {};

		if (!read_record(run, &thread, thread_fields, item, error))
			return false;
		*process_thread(process, thread.tid) = thread;
	}
	json_array_foreach(json_object_get(object, "roles"), i, item) {
		struct thread role = {};

		if (!read_record(run, &role, role_fields, item, error))
			return false;
		g_array_append_val(process->roles, role);
	}
	json_array_foreach(json_object_get(object, "pools"), i, item) {
		struct pool pool = {};

		if (!read_record(run, &pool, pool_fields, item, error))
			return false;
		g_array_append_val(process->pools, pool);
	}
	return true;
}

bool description_read(struct run *run, json_t *description, GError **error)
{
	json_t *item;
	size_t i;

	if (!read_record(run, run, run_fields, description, error))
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
	return true;
}
