// SPDX-License-Identifier: MIT
/* Turns addresses into the frames and stacks of a run. */
#include "symbols/symbols.h"

#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/source.h"

/* The frames at one address: neighbours in run.frames, outermost first. */
struct location {
	uint32_t first_frame;
	uint32_t frame_count;
};

/* The frames of one object that the run already has. */
struct named {
	const char *name; /* its path, as the run's text */
	GHashTable *locations; /* by offset */
};

struct symbols {
	struct run *run;
	struct objects *objects;
	bool owns_objects;
	struct object *nowhere;
	GHashTable *named; /* by object */
	GHashTable *labels; /* from a name to its frame's index */
	/* From the addresses of libdw's strings to the run's texts. */
	GHashTable *functions;
	GHashTable *files;
};

static void named_free(void *data)
{
	struct named *named = data;

	g_hash_table_unref(named->locations);
	g_free(named);
}

struct object *symbols_object(struct symbols *symbols, const char *path,
			      const struct identity *identity)
{
	return objects_get(symbols->objects, path, identity);
}

struct symbols *symbols_new(struct run *run, struct objects *objects)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->run = run;
	symbols->objects = objects ?: objects_new();
	symbols->owns_objects = !objects;
	symbols->named = g_hash_table_new_full(NULL, NULL, NULL, named_free);
	symbols->functions = g_hash_table_new(NULL, NULL);
	symbols->files = g_hash_table_new(NULL, NULL);
	symbols->labels = g_hash_table_new(g_str_hash, g_str_equal);
	symbols->nowhere = symbols_object(symbols, "", &(struct identity){});
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	if (symbols->owns_objects)
		objects_free(symbols->objects);
	g_hash_table_unref(symbols->named);
	g_hash_table_unref(symbols->functions);
	g_hash_table_unref(symbols->files);
	g_hash_table_unref(symbols->labels);
	g_free(symbols);
}

struct run *symbols_run(const struct symbols *symbols)
{
	return symbols->run;
}

static void note_doubts(struct run *run, struct object *object)
{
	const char *path = object_path(object);

	if (object_binary(object) && !symbols_has_file(object) &&
	    !object_identity(object)->build_id_size)
		run_note(
			run, NOTE_REMARK,
			"%s has no build id, so only the size of its code shows that it has not changed",
			path);
	if (object_fault(object))
		run_note(run, NOTE_REMARK, "no names for %s: %s", path,
			 object_fault(object));
}

static struct named *named_of(struct symbols *symbols, struct object *object)
{
	struct named *named = g_hash_table_lookup(symbols->named, object);
	const char *path;

	if (named)
		return named;
	path = object_path(object);
	named = g_new(struct named, 1);
	named->name = *path ? run_text(symbols->run, path) : NULL;
	named->locations = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_hash_table_insert(symbols->named, object, named);
	note_doubts(symbols->run, object);
	return named;
}

static const char *function_text(struct symbols *symbols, const char *raw)
{
	const char *text = g_hash_table_lookup(symbols->functions, raw);
	g_autofree char *name = NULL;

	if (text || !raw || !*raw)
		return text;
	name = demangle(raw);
	text = run_text(symbols->run, name);
	g_hash_table_insert(symbols->functions, (char *)raw, (char *)text);
	return text;
}

static const char *file_text(struct symbols *symbols, const struct place *place)
{
	const char *raw = place->file;
	const char *text = g_hash_table_lookup(symbols->files, raw);
	g_autofree char *whole = NULL;

	if (text || !raw)
		return text;
	if (*raw != '/' && place->directory && *place->directory == '/')
		whole = g_canonicalize_filename(raw, place->directory);
	text = run_text(symbols->run, whole ?: raw);
	g_hash_table_insert(symbols->files, (char *)raw, (char *)text);
	return text;
}

static struct location *locate(struct symbols *symbols, struct object *object,
			       uint64_t offset)
{
	struct frame frame = { .object = named_of(symbols, object)->name,
			       .offset = offset,
			       .entry = offset };
	struct location *location = g_new(struct location, 1);
	struct binary *binary = object_binary(object);
	struct place places[MAX_PLACES] = {};

	*location = (struct location){ symbols->run->frames->len, 1 };
	if (binary) {
		location->frame_count =
			source_find(object_source(object), offset, places);
		places[0].function = binary_symbol(binary, offset) ?:
					     places[0].function;
		if (!places[0].function)
			frame.entry = binary_entry(binary, offset);
	}
	frame.role = role_at(binary, places[0].function, offset);
	for (uint32_t i = 0; i < location->frame_count; i++) {
		frame.function = function_text(symbols, places[i].function);
		frame.file = file_text(symbols, &places[i]);
		frame.line = places[i].line;
		frame.closure = places[i].closure;
		frame.inlined = i > 0;
		run_add_frame(symbols->run, &frame);
	}
	return location;
}

uint32_t symbols_push(struct symbols *symbols, uint32_t stack,
		      struct object *object, uint64_t offset)
{
	struct location *location;
	GHashTable *locations;

	object = object ?: symbols->nowhere;
	locations = named_of(symbols, object)->locations;
	location = g_hash_table_lookup(locations, GSIZE_TO_POINTER(offset));
	if (!location) {
		location = locate(symbols, object, offset);
		g_hash_table_insert(locations, GSIZE_TO_POINTER(offset),
				    location);
	}
	for (uint32_t i = 0; i < location->frame_count; i++)
		stack = tree_append(&symbols->run->stacks, stack,
				    location->first_frame + i);
	return stack;
}

/* Where the direct call of x86-64 whose last byte is at @offset leads, or 0. */
static uint64_t call_target(struct binary *binary, uint64_t offset)
{
	int32_t distance;
	size_t size;
	const uint8_t *code =
		binary_code(binary, offset - sizeof(distance), &size);

	if (size <= sizeof(distance) || *code != 0xe8)
		return 0;
	memcpy(&distance, code + 1, sizeof(distance));
	return offset + 1 + distance;
}

uint32_t symbols_push_tail_call(struct symbols *symbols, uint32_t stack,
				struct object *object, uint64_t offset,
				struct object *library, uint64_t inner)
{
	const char *callee;
	uint64_t target;

	if (!object || !library || object == library ||
	    !object_binary(object) || !object_binary(library))
		return stack;
	target = call_target(object_binary(object), offset);
	callee = binary_symbol(object_binary(library), inner);
	if (target && callee)
		target = source_find_tail_call(object_source(object), target,
					       callee);
	return target && callee ? symbols_push(symbols, stack, object, target) :
				  stack;
}

uint32_t symbols_push_label(struct symbols *symbols, uint32_t stack,
			    const char *label)
{
	struct run *run = symbols->run;
	void *known;

	if (!g_hash_table_lookup_extended(symbols->labels, label, NULL,
					  &known)) {
		struct frame frame = { .function = run_text(run, label) };

		known = GUINT_TO_POINTER(run_add_frame(run, &frame));
		g_hash_table_insert(symbols->labels, (char *)frame.function,
				    known);
	}
	return tree_append(&run->stacks, stack, GPOINTER_TO_UINT(known));
}
