// SPDX-License-Identifier: MIT
/* The model's structures as JSON objects and back, by tables of their members. */
#include "saved/fields.h"

#include "cli.h"

json_t *json_from_number(uint64_t number)
{
	return number > INT64_MAX ? json_real((double)number) :
				    json_integer((json_int_t)number);
}

json_t *json_from_text(const char *text)
{
	return text ? json_string_nocheck(text) : json_null();
}

/* Whether @member has the value that a reader gives to a missing key. */
static bool is_default(const struct field *field, const void *member)
{
	switch (field->type) {
	case TYPE_TEXT:
		return !*(const char *const *)member;
	case TYPE_BOOL:
		return !*(const bool *)member;
	case TYPE_U32:
		return !*(const uint32_t *)member;
	case TYPE_U64:
		return !*(const uint64_t *)member;
	case TYPE_CPU:
		return *(const uint32_t *)member == NO_CPU;
	case TYPE_RECORD:
		for (field = field->fields; field->key; field++)
			if (!is_default(field,
					(const char *)member + field->offset))
				return false;
		return true;
	default:
		return false;
	}
}

static json_t *write_value(const struct field *field, const void *member,
			   enum keys keys)
{
	switch (field->type) {
	case TYPE_TEXT:
		return json_from_text(*(const char *const *)member);
	case TYPE_BOOL:
		return json_boolean(*(const bool *)member);
	case TYPE_CPU:
		return is_default(field, member) ?
			       json_null() :
			       json_integer(*(const uint32_t *)member);
	case TYPE_U32:
		return json_from_number(*(const uint32_t *)member);
	case TYPE_CAUSE:
		return json_from_text(cause_names[*(const enum cause *)member]);
	case TYPE_RECORD:
		return is_default(field, member) ?
			       json_null() :
			       fields_write(member, field->fields, keys);
	case TYPE_ARRAY:
		return fields_write_array(*(GArray *const *)member,
					  field->fields, keys);
	default:
		return json_from_number(*(const uint64_t *)member);
	}
}

json_t *fields_write(const void *record, const struct field *fields,
		     enum keys keys)
{
	json_t *object = json_object();

	for (const struct field *field = fields; field->key; field++) {
		const char *member = (const char *)record + field->offset;

		if (keys == ALL_KEYS || !is_default(field, member))
			json_object_set_new_nocheck(object, field->key,
						    write_value(field, member,
								keys));
	}
	return object;
}

static char *record_at(const GArray *records, size_t index)
{
	return records->data +
	       index * g_array_get_element_size((GArray *)records);
}

json_t *fields_write_array(const GArray *records, const struct field *fields,
			   enum keys keys)
{
	json_t *array = json_array();

	for (guint i = 0; i < records->len; i++)
		json_array_append_new(array, fields_write(record_at(records, i),
							  fields, keys));
	return array;
}

static bool is_absent(const json_t *json)
{
	return !json || json_is_null(json);
}

bool json_is_list(const json_t *json)
{
	return is_absent(json) || json_is_array(json);
}

bool json_to_number(const json_t *json, uint64_t *number)
{
	double real = json_real_value(json);

	if (is_absent(json))
		*number = 0;
	else if (json_is_integer(json) && json_integer_value(json) >= 0)
		*number = json_integer_value(json);
	else if (real >= 0x1p63 && real <= 0x1p64)
		*number = real < 0x1p64 ? (uint64_t)real : UINT64_MAX;
	else
		return false;
	return true;
}

static bool read_cause(enum cause *cause, const json_t *value)
{
	const char *name = is_absent(value) ? cause_names[CAUSE_UNKNOWN] :
					      json_string_value(value);

	for (*cause = 0; *cause < NR_CAUSES; ++*cause)
		if (!g_strcmp0(name, cause_names[*cause]))
			return true;
	return false;
}

/* Returns whether @value is of the type, which is no record or array. */
static bool read_scalar(struct run *run, enum field_type type, void *member,
			const json_t *value)
{
	uint64_t number = NO_CPU;

	switch (type) {
	case TYPE_TEXT:
		*(const char **)member =
			run_text(run, json_string_value(value));
		return is_absent(value) || json_is_string(value);
	case TYPE_BOOL:
		*(bool *)member = json_is_true(value);
		return is_absent(value) || json_is_boolean(value);
	case TYPE_CPU:
	case TYPE_U32:
		if ((type == TYPE_U32 || !is_absent(value)) &&
		    !json_to_number(value, &number))
			return false;
		*(uint32_t *)member = number;
		return number <= UINT32_MAX;
	case TYPE_CAUSE:
		return read_cause(member, value);
	default:
		return json_to_number(value, member);
	}
}

static bool read_array(struct run *run, GArray *records,
		       const struct field *fields, const json_t *array,
		       GError **error)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (!fields_read(run,
				 record_at(g_array_set_size(records, i + 1), i),
				 fields, json_array_get(array, i), error))
			return false;
	return true;
}

static bool read_value(struct run *run, const struct field *field, void *member,
		       const json_t *value, GError **error)
{
	if (field->type == TYPE_RECORD)
		return is_absent(value) ||
		       fields_read(run, member, field->fields, value, error);
	if (field->type == TYPE_ARRAY && json_is_list(value))
		return read_array(run, *(GArray **)member, field->fields, value,
				  error);
	if (field->type != TYPE_ARRAY &&
	    read_scalar(run, field->type, member, value))
		return true;
	return fail(error, "\"%s\" has a wrong value", field->key);
}

bool fields_read(struct run *run, void *record, const struct field *fields,
		 const json_t *object, GError **error)
{
	if (!json_is_object(object))
		return fail(error, "a record is no object");
	for (const struct field *field = fields; field->key; field++)
		if (!read_value(run, field, (char *)record + field->offset,
				json_object_get(object, field->key), error))
			return false;
	return true;
}
