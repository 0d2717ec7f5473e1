// SPDX-License-Identifier: MIT
/* Made-up profiles and runs, over the real code that this process has loaded. */
#include "inputs.h"

#include <err.h>

#include "cli.h"
#include "source/profile.h"
#include "saved/saved.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

#define OBJECTS_BYTES (64 << 10)
#define FUNCTIONS 8000
#define CALL_SITES 8
#define HOT_SPOTS 4
#define SPANS 1000
/* The chance that a stack seen once goes one call further. */
#define DEEPER 0.3

struct function {
	uint64_t code;
	uint32_t callees[CALL_SITES];
};

struct program {
	GRand *random;
	_Alignas(8) char objects[OBJECTS_BYTES];
	struct function functions[FUNCTIONS];
	GArray *nodes;
};

static void invent_functions(struct program *program)
{
	const struct mark_objects *objects;
	const struct markpool_object *object;
	size_t used = 0;

	if (mark_objects_refresh())
		errx(1, "%s", mark_last_error());
	objects = mark_objects();
	for (uint32_t i = 0; i < objects->map.nr_objects; i++) {
		object = objects->records[i];
		if (object->size > OBJECTS_BYTES - used)
			errx(1, "too many objects are loaded");
		memcpy(program->objects + used, object, object->size);
		used += object->size;
	}
	for (int i = 0; i < FUNCTIONS;) {
		struct function *function = &program->functions[i];
		int index = g_rand_int_range(program->random, 0,
					     (int)objects->map.nr_objects);
		uint32_t offset = g_rand_int_range(program->random, 0, 2 << 20);

		object = objects->records[index];
		if (offset >= object->length)
			continue;
		function->code = MARKPOOL_CODE(index, object->vaddr + offset);
		for (int site = 0; site < CALL_SITES; site++)
			function->callees[site] =
				g_rand_int_range(program->random, 0, FUNCTIONS);
		i++;
	}
}

static uint32_t add_node(struct program *program, uint32_t parent,
			 uint64_t frame, uint32_t count)
{
	struct markpool_node node = { frame, parent, count };

	return g_array_append_val(program->nodes, node)->len - 1;
}

/* About @fraction of @count, and right on average where @count is small. */
static uint32_t share(struct program *program, uint32_t count, double fraction)
{
	return (uint32_t)(count * fraction + g_rand_double(program->random));
}

/* A call of @index that has @samples in and under it, still to be shared out. */
struct call {
	uint32_t parent;
	uint32_t index;
	uint32_t samples;
};

static void share_out(struct program *program, struct call call,
		      GArray *pending)
{
	const struct function *function = &program->functions[call.index];
	uint32_t own = share(program, call.samples,
			     call.samples > 4 ? 0.07 : 1 - DEEPER);
	uint32_t rest = call.samples - own;

	for (uint64_t spot = 1; own; spot++) {
		uint32_t part = spot < HOT_SPOTS ? share(program, own, 0.7) :
						   own;

		if (part)
			add_node(program, call.parent,
				 function->code - 4 * spot, part);
		own -= part;
	}
	for (uint64_t site = 0; rest; site++) {
		double fraction = g_rand_double_range(program->random, 0.7, 1);
		struct call next = { 0, function->callees[site], rest };

		if (site < CALL_SITES - 1)
			next.samples = share(program, rest, fraction);
		if (!next.samples)
			continue;
		next.parent = add_node(program, call.parent,
				       function->code + 4 * site, 0);
		g_array_append_val(pending, next);
		rest -= next.samples;
	}
}

static void grow_tree(struct program *program, uint32_t samples)
{
	g_autoptr(GArray)
		pending = g_array_new(false, false, sizeof(struct call));
	struct call call = { .samples = samples };

	add_node(program, 0,
		 MARKPOOL_FRAME(MARKPOOL_KIND_ROOT, MARKPOOL_TREE_VERSION), 0);
	call.parent = add_node(program, 0, MARKPOOL_THREAD(1, 0, 0), 0);
	g_array_append_val(pending, call);
	/* In no order, as samples would come. */
	while (pending->len) {
		guint at =
			g_rand_int_range(program->random, 0, (int)pending->len);

		call = g_array_index(pending, struct call, at);
		g_array_remove_index_fast(pending, at);
		share_out(program, call, pending);
	}
}

static GString *make_profile(uint32_t samples)
{
	g_autofree struct program *program = g_new0(struct program, 1);
	GString *file = g_string_new(NULL);
	struct markpool_profile_header header = {
		.magic = MARKPOOL_PROFILE_MAGIC,
		.version = MARKPOOL_PROFILE_VERSION,
		.size = sizeof(header),
		.hz = 1000,
		.cpu_ns = samples * 1000000ULL,
		.part_bytes[MARKPOOL_PART_OBJECTS] = OBJECTS_BYTES,
	};
	size_t bytes;

	program->random = g_rand_new_with_seed(1);
	program->nodes =
		g_array_new(false, false, sizeof(struct markpool_node));
	invent_functions(program);
	/* So that the shape does not depend on the libraries here. */
	g_rand_set_seed(program->random, 1);
	grow_tree(program, samples);
	bytes = program->nodes->len * sizeof(struct markpool_node);
	header.part_bytes[MARKPOOL_PART_CPU] = bytes;
	g_string_append_len(file, (char *)&header, sizeof(header));
	g_string_append_len(file, program->objects, OBJECTS_BYTES);
	g_string_append_len(file, program->nodes->data, (gssize)bytes);
	g_array_unref(program->nodes);
	g_rand_free(program->random);
	return file;
}

static struct run *run_from(const GString *profile)
{
	struct run *run = run_new();
	struct symbols *symbols = symbols_new(run, NULL);
	GError *error = NULL;

	if (!profile_read_file(symbols, profile, &error))
		quit("%s", error->message);
	symbols_free(symbols);
	return run;
}

static void store(const char *directory, const char *name, GString *contents)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	GError *error = NULL;

	if (!output_write(path, contents, &error))
		quit("%s", error->message);
	g_string_free(contents, true);
}

void write_profiled(const char *directory, uint32_t samples)
{
	GString *profile = make_profile(samples);
	struct run *run = run_from(profile);

	store(directory, "profile", profile);
	store(directory, "run", saved_encode(run));
	run_free(run);
}

void write_late(const char *directory, uint32_t count)
{
	g_autoptr(GString) profile = make_profile(count);
	struct run *run = run_from(profile);
	struct process *process = run->processes->pdata[0];
	GArray *none = process->samples[EVENT_ALLOC];

	process->samples[EVENT_ALLOC] = process->samples[EVENT_CPU];
	process->samples[EVENT_CPU] = none;
	process->hz = 0;
	process->sealed = true;
	store(directory, "run", saved_encode(run));
	run_free(run);
}

static struct cycle invent_overrun(const struct run *run, struct task task)
{
	struct cycle cycle = cycle_new();

	cycle.overruns = 1;
	for (uint32_t i = 0; i < SPANS / 2; i++) {
		struct span span = {
			.start_ns = cycle.length_ns,
			.ns = 100000,
			.cause = i % 2 ? CAUSE_PREEMPTED : CAUSE_COMPUTING,
			.task = task,
			.other = task,
			.stack = i % 2 ? run->stacks.count - i : TREE_ROOT,
		};

		span.other.tid++;
		cycle.length_ns += span.ns;
		if (i < 10)
			g_array_append_val(cycle.parts, span);
		g_array_append_val(cycle.timeline, span);
		span = (struct span){ span.start_ns, span.ns,
				      .task = i % 2 ? span.other : task };
		g_array_append_val(cycle.cpus, span);
	}
	return cycle;
}

void write_overruns(const char *directory, uint32_t loops)
{
	g_autoptr(GString) profile = make_profile(10000);
	struct run *run = run_from(profile);

	for (uint32_t i = 0; i < loops; i++) {
		struct loop *loop = loop_new();

		loop->task = (struct task){ .tid = 100 + 2 * i,
					    .name = run_text(run, "servo") };
		loop->deadline_ns = 1000000;
		for (; loop->overruns < 4; loop->overruns++) {
			struct cycle cycle = invent_overrun(run, loop->task);

			g_array_append_val(loop->kept, cycle);
		}
		g_ptr_array_add(run->loops, loop);
	}
	store(directory, "run", saved_encode(run));
	run_free(run);
}
