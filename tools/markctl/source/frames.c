// SPDX-License-Identifier: MIT
/* Turns the frames that sensors record into a run's stacks. */
#include "source/frames.h"

#include "cli.h"
#include "symbols/frame.h"
#include "text.h"

/* The preload has frames under main() and each thread, which reports leave out. */
#define HARNESS "libmark-run.so"

struct code_object code_object(struct object *symbols, const char *path)
{
	return (struct code_object){
		symbols, g_str_has_prefix(text_basename(path), HARNESS)
	};
}

struct identity code_identity(const struct markpool_object *record)
{
	struct identity identity = { record->vaddr + record->length,
				     record->build_id_size,
				     {} };

	memcpy(identity.build_id, record->build_id, record->build_id_size);
	return identity;
}

static struct code_object list_object(struct symbols *symbols,
				      const struct markpool_object *record,
				      const char *path)
{
	const struct identity identity = code_identity(record);

	return code_object(symbols_object(symbols, path, &identity), path);
}

GArray *code_read_objects(struct symbols *symbols, struct bytes rest,
			  GError **error)
{
	g_autoptr(GArray)
		objects = g_array_new(false, false, sizeof(struct code_object));
	struct markpool_object record;

	while (rest.size >= sizeof(record)) {
		const char *path = rest.data + sizeof(record);
		struct code_object object;

		memcpy(&record, rest.data, sizeof(record));
		if (!record.size)
			break;
		if (record.size <= sizeof(record) || record.size > rest.size ||
		    record.build_id_size > sizeof(record.build_id) ||
		    !memchr(path, '\0', record.size - sizeof(record)) ||
		    objects->len == MARKPOOL_MAX_OBJECTS) {
			fail(error, "object %u is damaged", objects->len);
			return NULL;
		}
		object = list_object(symbols, &record, path);
		g_array_append_val(objects, object);
		rest.data += record.size;
		rest.size -= record.size;
	}
	return g_steal_pointer(&objects);
}

struct code_object code_object_of(const struct code *code, uint64_t frame)
{
	unsigned int index = MARKPOOL_CODE_OBJECT(frame);
	const GArray *objects = code->objects;

	if (index >= objects->len)
		return (struct code_object){};
	return g_array_index(objects, struct code_object, index);
}

static uint32_t push_code(const struct code *code, uint32_t stack,
			  uint64_t frame)
{
	struct code_object object = code_object_of(code, frame);

	if (object.hidden)
		return stack;
	return symbols_push(code->symbols, stack, object.symbols,
			    MARKPOOL_CODE_VADDR(frame));
}

/* Puts back a function that left the stack by a tail call into a library. */
static void show_tail_call(const struct code *code, struct frames_path *path,
			   uint64_t frame)
{
	struct code_object library = code_object_of(code, frame);

	if (library.hidden)
		return;
	if (path->caller)
		path->stack = symbols_push_tail_call(
			code->symbols, path->stack,
			code_object_of(code, path->caller).symbols,
			MARKPOOL_CODE_VADDR(path->caller), library.symbols,
			MARKPOOL_CODE_VADDR(frame));
	path->caller = frame;
}

/* The outermost of the frames that @stack has beyond @base. */
static const struct frame *first_after(const struct run *run, uint32_t base,
				       uint32_t stack)
{
	return run_frame(run, stack_callee(run, base, stack));
}

/*
 * A function that ends in a tail call has left the stack, but if it is one of
 * --within then its stub is still there to name it. @frame is the next, or 0.
 */
static void show_entered(const struct code *code, struct frames_path *path,
			 uint64_t frame)
{
	uint32_t with = push_code(code, path->stack, path->entered);
	uint32_t next = frame ? push_code(code, path->stack, frame) :
				path->stack;
	const struct frame *entered, *seen;

	path->entered = 0;
	path->caller = 0;
	if (with != path->stack && next != path->stack) {
		entered = first_after(symbols_run(code->symbols), path->stack,
				      with);
		seen = first_after(symbols_run(code->symbols), path->stack,
				   next);
		if (entered->object == seen->object &&
		    entered->function == seen->function &&
		    (seen->function || entered->entry == seen->entry))
			return;
	}
	path->stack = with;
}

static void push_label(const struct code *code, struct frames_path *path,
		       const char *label)
{
	path->stack = symbols_push_label(code->symbols, path->stack, label);
}

bool frames_step(const struct code *code, struct frames_path *path,
		 uint64_t frame)
{
	if (code->image)
		frame = code->resolve(code->image, frame);
	if (path->entered)
		show_entered(code, path,
			     MARKPOOL_FRAME_KIND(frame) == MARKPOOL_KIND_CODE ?
				     frame :
				     0);
	switch (MARKPOOL_FRAME_KIND(frame)) {
	case MARKPOOL_KIND_CODE:
		if (code->image) {
			show_tail_call(code, path, frame);
			path->entered = code->stub_function(code->image, frame);
		}
		path->stack = push_code(code, path->stack, frame);
		return true;
	case MARKPOOL_KIND_ADDRESS:
		path->stack = symbols_push(code->symbols, path->stack, NULL,
					   MARKPOOL_FRAME_VALUE(frame));
		return true;
	case MARKPOOL_KIND_CUT:
		push_label(code, path, FRAME_CUT);
		return true;
	case MARKPOOL_KIND_KERNEL:
		push_label(code, path, "[kernel]");
		return true;
	default:
		return false;
	}
}
