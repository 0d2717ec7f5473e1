// SPDX-License-Identifier: MIT
/* Finds the functions of --within as a program loads them. */
#include "monitor/within.h"

#include <errno.h>

#include "source/calltree.h"
#include "symbols/demangle.h"
#include "symbols/lookup.h"
#include "symbols/prologue.h"
#include "text.h"

struct target {
	struct function function;
	uint64_t names; /* a bit for each --within that it answers to */
};

struct within {
	struct run *run;
	GStrv names;
	struct lookup *lookups; /* one for each name */
	GPtrArray *objects; /* all that have been searched */
	GHashTable *targets; /* from each of those to its struct target array */
};

/* Instructions that run somewhere else than their file has them. */
struct moved {
	uint64_t address;
	uint64_t bytes;
	uint64_t frame;
};

G_STATIC_ASSERT(PROLOGUE_JUMP_BYTES == RUN_JUMP_BYTES);

struct within *within_new(struct run *run, const struct run_options *options)
{
	struct within *within = g_new0(struct within, 1);

	within->run = run;
	within->names = g_strsplit(options->within ?: "", "\n", -1);
	within->lookups = g_new(struct lookup, g_strv_length(within->names));
	for (int at = 0; within->names[at]; at++)
		lookup_parse(&within->lookups[at], within->names[at]);
	within->objects = g_ptr_array_new();
	within->targets = g_hash_table_new(NULL, NULL);
	return within;
}

static void add_target(GArray *targets, const struct function *function,
		       int name)
{
	struct target fresh = { *function, UINT64_C(1) << name };

	for_each_item(struct target, known, targets) {
		if (known->function.start == function->start) {
			known->names |= fresh.names;
			return;
		}
	}
	g_array_append_val(targets, fresh);
}

static void note_object(struct run *run, const struct object *object)
{
	g_autofree char *list =
		g_strjoin(",", object_path(object), run->within, NULL);

	run->within = run_text(run, list);
}

static const GArray *targets_of(struct within *within, struct object *object)
{
	GArray *targets = g_hash_table_lookup(within->targets, object);

	if (targets)
		return targets;
	targets = g_array_new(false, false, sizeof(struct target));
	for (int at = 0; within->names[at]; at++) {
		g_autoptr(GArray)
			found = lookup_find(&within->lookups[at], object);

		for_each_item(const struct function, function, found)
			add_target(targets, function, at);
	}
	g_hash_table_insert(within->targets, object, targets);
	g_ptr_array_add(within->objects, object);
	if (targets->len)
		note_object(within->run, object);
	return targets;
}

uint32_t within_count(struct within *within, struct object *object)
{
	return *within->names ? targets_of(within, object)->len : 0;
}

static char *describe(const struct target *target, const struct object *object)
{
	const char *file = text_basename(object_path(object));
	const char *symbol = target->function.symbol;
	g_autofree char *name = symbol ? demangle(symbol) : NULL;

	return name ? g_strdup_printf("%s in %s", name, file) :
		      g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", file,
				      target->function.start);
}

static void note_moved(struct image *image, const struct prologue *prologue,
		       const struct run_message *message)
{
	const struct moved moved = {
		message->divert.moved_to, prologue->end - prologue->start,
		MARKPOOL_CODE(message->divert.object, prologue->start)
	};

	if (!image->moved)
		image->moved = g_array_new(false, false, sizeof(moved));
	g_array_prepend_val(image->moved, moved);
}

static void move(struct member *member, struct object *object,
		 const struct target *target, struct run_message *message)
{
	g_autofree char *name = describe(target, object);
	g_autoptr(GError) error = NULL;
	struct prologue prologue;

	if (prologue_move(&prologue, object_binary(object), &target->function,
			  message->divert.moved_to - message->divert.bias,
			  &error) &&
	    prologue.code->len <= RUN_MOVED_BYTES) {
		message->result = 0;
		message->divert.jump = prologue.start;
		message->divert.names = target->names;
		memcpy(message->divert.replaced, prologue.replaced,
		       RUN_JUMP_BYTES);
		memcpy(message->divert.moved, prologue.code->data,
		       prologue.code->len);
		g_strlcpy(message->text, name, sizeof(message->text));
		note_moved(member->image, &prologue, message);
	} else {
		monitor_doubt(
			member->image->monitor,
			"--within cannot follow %s, as %s; build it with -fpatchable-function-entry=5, or name its caller",
			name,
			error ? error->message : "it starts with a long loop");
	}
	g_byte_array_unref(prologue.code);
}

void within_divert(struct member *member, struct run_message *message)
{
	const struct image *image = member->image;
	const GArray *targets;
	struct object *object;

	message->result = -EINVAL;
	if (message->divert.object >= image->objects->len)
		return;
	object = g_array_index(image->objects, struct code_object,
			       message->divert.object)
			 .symbols;
	targets = targets_of(image->monitor->within, object);
	if (message->divert.number < targets->len)
		move(member, object,
		     &g_array_index(targets, struct target,
				    message->divert.number),
		     message);
}

static const struct run_within *record_of(const struct image *image)
{
	return image->record ? &image->record->within : image->within;
}

uint64_t within_stub_function(const struct image *image, uint64_t frame)
{
	const struct run_within *record = record_of(image);
	uint64_t stub;

	if (!record || !record->stubs)
		return 0;
	/* A frame is one byte short of its return address. */
	stub = (frame + 1 - record->stubs) / RUN_STUB_BYTES;
	return stub < RUN_STUBS ? record->functions[stub] : 0;
}

uint64_t within_unmoved(const struct image *image, uint64_t frame)
{
	uint64_t address = MARKPOOL_FRAME_VALUE(frame);

	if (!image->moved ||
	    MARKPOOL_FRAME_KIND(frame) != MARKPOOL_KIND_ADDRESS)
		return frame;
	for_each_item(const struct moved, moved, image->moved)
		if (address - moved->address < moved->bytes)
			return moved->frame + (address - moved->address);
	return frame;
}

/* Adds what the name at @index found in @object to @found. */
static void list_targets(struct within *within, int index,
			 struct object *object, GPtrArray *found)
{
	for_each_item(const struct target, target, targets_of(within, object))
		if (target->names >> index & 1)
			g_ptr_array_add(found, describe(target, object));
}

static char *why_unmatched(const struct within *within, int index)
{
	const struct lookup *lookup = &within->lookups[index];
	g_autofree char *nearest = lookup_nearest(lookup, within->objects);
	bool covered = false;

	for_each_pointer(struct object, object, within->objects)
		covered |= lookup_covers(lookup, object);
	if (!covered && lookup->library)
		return g_strdup("no such library was loaded");
	if (!lookup->name)
		return g_strdup("no function starts at that address");
	if (*nearest)
		return g_strdup_printf(
			"no function has that name; the nearest: %s", nearest);
	return g_strdup(
		"no function has that name; a static one needs its symbol, which strip removes");
}

static void judge_name(struct monitor *monitor, int index, bool called)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	struct within *within = monitor->within;
	unsigned int inlined = 0;
	const char *name = within->names[index];
	g_autofree char *why = NULL;
	struct run *run = monitor->run;

	for_each_pointer(struct object, object, within->objects) {
		list_targets(within, index, object, found);
		inlined +=
			lookup_count_inlined(&within->lookups[index], object);
	}
	if (inlined)
		run_note(
			run, called ? NOTE_UNCHECKED : NOTE_REFUSAL,
			"--within %s: it is inlined in %u place%s, where it cannot be checked; mark it noinline",
			name, inlined, text_plural(inlined));
	if (called && found->len > 1)
		run_note(run, NOTE_REMARK,
			 "--within %s matched %u functions: %s, %s%s", name,
			 found->len, (const char *)found->pdata[0],
			 (const char *)found->pdata[1],
			 found->len > 2 ? ", ..." : "");
	if (called || inlined)
		return;
	why = found->len ? g_strdup_printf("%s was never called%s",
					   (const char *)found->pdata[0],
					   run->seal ? " after the seal" : "") :
			   why_unmatched(within, index);
	run_note(run, NOTE_REFUSAL, "--within %s: %s", name, why);
}

void within_judge(struct monitor *monitor)
{
	uint64_t called = 0;

	for_each_pointer(const struct image, image, monitor->images) {
		if (!image->within)
			continue;
		called |= image->within->called;
		if (image->within->missed)
			monitor_doubt(
				monitor,
				"--within missed calls in %s, which has too many libraries with such functions, or places that call them",
				image->program);
		if (image->within->resumed)
			monitor_doubt(
				monitor,
				"--within lost track of a call in %s, which left the function for another stack and came back",
				image->program);
	}
	for (int at = 0; monitor->within->names[at]; at++)
		judge_name(monitor, at, called >> at & 1);
}
