// SPDX-License-Identifier: MIT
/* Turns addresses into the frames and stacks of a run. */
#include "symbols/symbols.h"

#include <libiberty/demangle.h>
#include <stdlib.h>

#include "symbols/binary.h"
#include "symbols/source.h"

/* The frames at one address: neighbours in run.frames, outermost first. */
struct location {
	uint32_t first_frame;
	uint32_t frame_count;
};

struct object {
	char *path;
	struct identity identity;
	const char *name; /* @path, as the run's text */
	bool opened;
	/* Both are NULL if the file is of no use. */
	struct binary *binary;
	struct source *source;
	GHashTable *locations; /* by offset */
};

struct symbols {
	struct run *run;
	GHashTable *objects;
	struct object *nowhere;
	GHashTable *labels; /* from a name to its frame's index */
	/* From the addresses of libdw's strings to the run's texts. */
	GHashTable *functions;
	GHashTable *files;
};

static guint object_hash(const void *key)
{
	const struct object *object = key;

	return g_str_hash(object->path);
}

static gboolean object_equal(const void *a, const void *b)
{
	const struct object *left = a, *right = b;

	return g_str_equal(left->path, right->path) &&
	       !memcmp(&left->identity, &right->identity,
		       sizeof(left->identity));
}

static void object_free(void *data)
{
	struct object *object = data;

	g_clear_pointer(&object->source, source_free);
	g_clear_pointer(&object->binary, binary_close);
	g_hash_table_unref(object->locations);
	g_free(object->path);
	g_free(object);
}

struct object *symbols_object(struct symbols *symbols, const char *path,
			      const struct identity *identity)
{
	struct object *object = g_new0(struct object, 1), *known;

	object->path = g_strdup(path);
	object->identity = *identity;
	object->name = *path ? run_text(symbols->run, path) : NULL;
	object->locations = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	known = g_hash_table_lookup(symbols->objects, object);
	if (known) {
		object_free(object);
		return known;
	}
	g_hash_table_add(symbols->objects, object);
	return object;
}

struct symbols *symbols_new(struct run *run)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->run = run;
	symbols->objects = g_hash_table_new_full(object_hash, object_equal,
						 object_free, NULL);
	symbols->functions = g_hash_table_new(NULL, NULL);
	symbols->files = g_hash_table_new(NULL, NULL);
	symbols->labels = g_hash_table_new(g_str_hash, g_str_equal);
	symbols->nowhere = symbols_object(symbols, "", &(struct identity){});
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	g_hash_table_unref(symbols->objects);
	g_hash_table_unref(symbols->functions);
	g_hash_table_unref(symbols->files);
	g_hash_table_unref(symbols->labels);
	g_free(symbols);
}

struct run *symbols_run(const struct symbols *symbols)
{
	return symbols->run;
}

static void object_open(struct object *object, struct run *run)
{
	g_autoptr(GError) error = NULL;
	Dwarf_Addr bias = 0;
	Dwarf *dwarf;

	object->opened = true;
	/* Such as the vDSO, which is no file. */
	if (!strchr(object->path, '/'))
		return;
	object->binary = binary_open(object->path, &error);
	if (!object->binary) {
		run_note(run, NOTE_REMARK, "no names for %s: %s", object->path,
			 error->message);
		return;
	}
	if (!binary_is(object->binary, &object->identity)) {
		run_note(run, NOTE_REMARK,
			 "no names for %s: it has changed since it was loaded",
			 object->path);
		g_clear_pointer(&object->binary, binary_close);
		return;
	}
	if (!object->identity.build_id_size)
		run_note(
			run, NOTE_REMARK,
			"%s has no build id, so only the size of its code shows that it has not changed",
			object->path);
	dwarf = binary_dwarf(object->binary, &bias);
	object->source = source_new(dwarf, bias);
}

/* Cuts off a symbol's version, and what marks a compiler's copy of it. */
static void strip_suffixes(char *symbol)
{
	static const char *const suffixes[] = {
		"@",	  ".cold",	 ".constprop.", ".isra.",
		".llvm.", ".localalias", ".lto_priv.",	".part.",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		char *suffix = strstr(symbol, suffixes[i]);

		if (suffix && suffix != symbol)
			*suffix = '\0';
	}
}

static const char *function_text(struct symbols *symbols, const char *raw)
{
	const char *text = g_hash_table_lookup(symbols->functions, raw);
	g_autofree char *symbol = NULL;
	g_autofree char *demangled = NULL;

	if (text || !raw || !*raw)
		return text;
	symbol = g_strdup(raw);
	strip_suffixes(symbol);
	demangled = cplus_demangle(symbol, DMGL_AUTO);
	text = run_text(symbols->run, demangled ?: symbol);
	g_hash_table_insert(symbols->functions, (char *)raw, (char *)text);
	return text;
}

static const char *file_text(struct symbols *symbols, const char *raw)
{
	const char *text = g_hash_table_lookup(symbols->files, raw);

	if (text || !raw)
		return text;
	text = run_text(symbols->run, raw);
	g_hash_table_insert(symbols->files, (char *)raw, (char *)text);
	return text;
}

static struct location *locate(struct symbols *symbols, struct object *object,
			       uint64_t offset)
{
	struct frame frame = { .object = object->name,
			       .offset = offset,
			       .entry = offset };
	struct location *location = g_new(struct location, 1);
	struct place places[MAX_PLACES] = {};

	*location = (struct location){ symbols->run->frames->len, 1 };
	if (!object->opened)
		object_open(object, symbols->run);
	if (object->binary) {
		location->frame_count =
			source_find(object->source, offset, places);
		places[0].function = binary_symbol(object->binary, offset) ?:
					     places[0].function;
		if (!places[0].function)
			frame.entry = binary_entry(object->binary, offset);
	}
	for (uint32_t i = 0; i < location->frame_count; i++) {
		frame.function = function_text(symbols, places[i].function);
		frame.file = file_text(symbols, places[i].file);
		frame.line = places[i].line;
		frame.inlined = i > 0;
		run_add_frame(symbols->run, &frame);
	}
	return location;
}

uint32_t symbols_push(struct symbols *symbols, uint32_t stack,
		      struct object *object, uint64_t offset)
{
	struct location *location;

	object = object ?: symbols->nowhere;
	location = g_hash_table_lookup(object->locations,
				       GSIZE_TO_POINTER(offset));
	if (!location) {
		location = locate(symbols, object, offset);
		g_hash_table_insert(object->locations, GSIZE_TO_POINTER(offset),
				    location);
	}
	for (uint32_t i = 0; i < location->frame_count; i++)
		stack = tree_append(&symbols->run->stacks, stack,
				    location->first_frame + i);
	return stack;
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
