/* SPDX-License-Identifier: MIT */
/* The model's structures as JSON objects and back, by tables of their members. */
#ifndef MARKCTL_SAVED_FIELDS_H
#define MARKCTL_SAVED_FIELDS_H

#include <jansson.h>

#include "model.h"

enum field_type {
	TYPE_TEXT,
	TYPE_BOOL,
	TYPE_U32,
	TYPE_U64,
	TYPE_CPU, /* null is NO_CPU */
	TYPE_CAUSE,
	TYPE_RECORD, /* null is one that is all zeroes */
	TYPE_ARRAY, /* a GArray of records, which is there before it is read */
};

/* A member of a structure, and its key. A table of them ends in a NULL key. */
struct field {
	const char *key;
	enum field_type type;
	size_t offset;
	const struct field *fields; /* of a record, or of an array's records */
};

/* clang-format off */
#define FIELD_OF(type, record, member, fields)			\
	{ #member, type, offsetof(struct record, member), fields }

#define FIELD(record, member)						\
	FIELD_OF(_Generic(((struct record *)NULL)->member,		\
			  const char *: TYPE_TEXT, bool: TYPE_BOOL,	\
			  uint32_t: TYPE_U32, uint64_t: TYPE_U64),	\
		 record, member, NULL)
/* clang-format on */

#define FIELD_RECORD(...) FIELD_OF(TYPE_RECORD, __VA_ARGS__)
#define FIELD_ARRAY(...) FIELD_OF(TYPE_ARRAY, __VA_ARGS__)

enum keys {
	ALL_KEYS,
	NEEDED_KEYS, /* none whose value is null, zero or false */
};

json_t *fields_write(const void *record, const struct field *fields,
		     enum keys keys);
json_t *fields_write_array(const GArray *records, const struct field *fields,
			   enum keys keys);

/* Ignores keys that it does not know, and takes missing ones as not known. */
bool fields_read(struct run *run, void *record, const struct field *fields,
		 const json_t *object, GError **error);

/* Whether @json is an array, or null, or missing. */
bool json_is_list(const json_t *json);

/* jansson's integers are signed, so the largest values become reals. */
json_t *json_from_number(uint64_t number);

/* Whether @json is such a number. If it is null or missing, that is 0. */
bool json_to_number(const json_t *json, uint64_t *number);

/* Returns a table from pointers to JSON values, which it owns. */
static inline GHashTable *json_cache_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL,
				     (GDestroyNotify)json_decref);
}

/* NULL becomes null. */
json_t *json_from_text(const char *text);

#endif /* MARKCTL_SAVED_FIELDS_H */
