// SPDX-License-Identifier: MIT
/* Reads the call trees of <linux/markpool_profile.h>. */
#include "source/calltree.h"

#include <mark/units.h>

#include "cli.h"
#include "source/syscalls.h"

/* A path holds a stack, and before that the names of a thread and a mapping. */
#define MAX_PATH_NODES (MARKPOOL_MAX_DEPTH + 64)
/* Carries are limited, so that no sum of counts can overflow. */
#define MAX_CARRY 0xff

/* The thread, phase, tag and so on that a path gives to all events under it. */
struct heading {
	struct sample sample;
	struct thread thread;
	bool tagged;
	uint64_t tag;
};

struct counted {
	struct sample sample;
	const struct heading *heading;
	uint32_t node;
	uint32_t other;
};

/* A node on the path from the root to the one in hand. */
struct state {
	uint32_t node;
	uint32_t next_child;
	struct frames_path path;
	uint32_t heading; /* the last node on its path that is no frame */
	uint32_t counted; /* an index in reader.counted plus one, or 0 */
};

struct links {
	uint32_t first_child;
	uint32_t next_sibling;
};

struct reader {
	const struct calltree_source *source;
	struct run *run;
	struct bytes nodes;
	struct links *links;
	GHashTable *headings; /* by node */
	GArray *counted;
};

static struct markpool_node node_at(const struct reader *reader, uint32_t index)
{
	struct markpool_node node;

	memcpy(&node, reader->nodes.data + index * sizeof(node), sizeof(node));
	return node;
}

static enum phase phase_of(uint64_t value)
{
	switch (value) {
	case MARKPOOL_PHASE_WARMUP:
		return PHASE_WARM_UP;
	case MARKPOOL_PHASE_SHUTDOWN:
		return PHASE_SHUTDOWN;
	case MARKPOOL_PHASE_UNCHECKED:
		return PHASE_OTHER_THREAD;
	case MARKPOOL_PHASE_FIRST_CALL:
		return PHASE_FIRST_CALL;
	default:
		return PHASE_CHECKED;
	}
}

static const char *mapping_text(struct run *run, uint64_t frame,
				const char *name)
{
	static const char *const types[] = {
		[MARKPOOL_MAPPING_UNKNOWN] = "unknown mapping",
		[MARKPOOL_MAPPING_ANONYMOUS] = "anonymous mapping",
		[MARKPOOL_MAPPING_STACK] = "stack",
		[MARKPOOL_MAPPING_BRK] = "brk heap",
		[MARKPOOL_MAPPING_FILE] = "file ",
		[MARKPOOL_MAPPING_POPULATED] = MAPPING_POPULATED,
	};
	unsigned int type = MARKPOOL_MAPPING_TYPE(frame);
	g_autofree char *text = g_strconcat(
		frame & MARKPOOL_MAPPING_SHARED ? "shared " : "",
		frame & MARKPOOL_MAPPING_EXECUTABLE ? "code in " : "",
		types[type < G_N_ELEMENTS(types) ? type : 0], name,
		frame & MARKPOOL_MAPPING_MAJOR ? ", read from disk" : "", NULL);

	return run_text(run, text);
}

struct thread calltree_thread(struct run *run, uint64_t frame, const char *name)
{
	return (struct thread){
		.tid = MARKPOOL_THREAD_TID(frame),
		.name = *name ? run_text(run, name) : NULL,
		.policy = run_text(run,
				   policy_name(MARKPOOL_THREAD_POLICY(frame))),
		.priority = MARKPOOL_THREAD_PRIORITY(frame),
	};
}

static void prepend_text(GString *text, uint64_t frame)
{
	char piece[MARKPOOL_TEXT_BYTES + 1] = {};

	for (int i = 0; i < MARKPOOL_TEXT_BYTES; i++)
		piece[i] = (char)(frame >> 8 * i);
	g_string_prepend(text, piece);
}

static void read_syscall(struct run *run, struct sample *sample, uint64_t frame)
{
	if ((uint32_t)frame != MARKPOOL_NO_SYSCALL)
		sample->call = syscall_name(run, frame);
	sample->inherits = frame & MARKPOOL_WAIT_INHERITS;
	sample->uninterruptible = frame & MARKPOOL_WAIT_UNINTERRUPTIBLE;
}

/* A name is stored below the node that it belongs to, so this walks upwards. */
static struct heading *read_heading(struct reader *reader, uint32_t index)
{
	struct heading *heading = g_new0(struct heading, 1);
	g_autoptr(GString) text = g_string_new(NULL);

	for (; index; index = node_at(reader, index).parent) {
		uint64_t frame = node_at(reader, index).frame;

		switch (MARKPOOL_FRAME_KIND(frame)) {
		case MARKPOOL_KIND_TEXT:
			prepend_text(text, frame);
			continue;
		case MARKPOOL_KIND_TAG:
			heading->tagged = true;
			heading->tag = MARKPOOL_FRAME_VALUE(frame);
			break;
		case MARKPOOL_KIND_MAPPING:
			heading->sample.mapping =
				mapping_text(reader->run, frame, text->str);
			break;
		case MARKPOOL_KIND_SYSCALL:
			read_syscall(reader->run, &heading->sample, frame);
			break;
		case MARKPOOL_KIND_CALL:
			heading->sample.call = run_text(reader->run, text->str);
			break;
		case MARKPOOL_KIND_PHASE:
			heading->sample.phase =
				phase_of(MARKPOOL_FRAME_VALUE(frame));
			break;
		case MARKPOOL_KIND_THREAD:
			heading->thread =
				calltree_thread(reader->run, frame, text->str);
			break;
		}
		g_string_truncate(text, 0);
	}
	return heading;
}

/* Finds or adds the node's entry. The pointer lasts until another is added. */
static struct counted *counted_at(struct reader *reader, struct state *state)
{
	if (!state->counted) {
		void *key = GUINT_TO_POINTER(state->heading);
		struct heading *heading =
			g_hash_table_lookup(reader->headings, key);
		struct counted counted;

		if (!heading) {
			heading = read_heading(reader, state->heading);
			g_hash_table_insert(reader->headings, key, heading);
		}
		counted = (struct counted){ heading->sample, heading,
					    state->node, 0 };
		counted.sample.stack = state->path.stack;
		state->counted =
			g_array_append_val(reader->counted, counted)->len;
	}
	return &g_array_index(reader->counted, struct counted,
			      state->counted - 1);
}

static void add_extent(struct run *run, struct counted *counted, uint64_t bytes)
{
	const char *mapping = counted->heading->sample.mapping;
	g_autofree char *text = NULL;

	if (!mapping || !bytes)
		return;
	text = g_strdup_printf("%s (%s)", mapping,
			       mark_format_size(bytes).text);
	counted->sample.mapping = run_text(run, text);
}

static void read_note(struct reader *reader, struct state *parent,
		      struct markpool_node note)
{
	struct counted *counted = counted_at(reader, parent);
	uint64_t value = MARKPOOL_FRAME_VALUE(note.frame);
	struct sample *sample = &counted->sample;

	switch (MARKPOOL_FRAME_KIND(note.frame)) {
	case MARKPOOL_NOTE_CARRY:
		sample->count += MIN(value, MAX_CARRY) << 32;
		break;
	case MARKPOOL_NOTE_FIRST:
		sample->first_ns = value * 1000;
		break;
	case MARKPOOL_NOTE_BYTES:
		sample->bytes += value;
		break;
	case MARKPOOL_NOTE_TOTAL:
		sample->total_ns += value;
		break;
	case MARKPOOL_NOTE_LONGEST:
		sample->longest_ns = MAX(sample->longest_ns, value);
		break;
	case MARKPOOL_NOTE_OTHER:
		counted->other = value;
		break;
	case MARKPOOL_NOTE_LAST:
		sample->last_ns = value * 1000;
		break;
	case MARKPOOL_NOTE_TURNS:
		sample->turns += value;
		break;
	case MARKPOOL_NOTE_EXTENT:
		add_extent(reader->run, counted, value);
		break;
	}
}

/* @state starts as that of the node's parent. */
static void read_step(struct reader *reader, struct state *state,
		      uint32_t index, struct markpool_node node)
{
	state->next_child = reader->links[index].first_child;
	state->node = index;
	state->counted = 0;
	if (!frames_step(&reader->source->code, &state->path, node.frame))
		state->heading = index;
	if (node.count)
		counted_at(reader, state)->sample.count = node.count;
}

/*
 * A hole is a node that its writer has not filled in yet. It is skipped with all
 * under it, because in a live tree it may gain children after it has been read.
 */
static bool link_nodes(struct reader *reader, uint32_t count, GError **error)
{
	struct links *links = reader->links;

	for (uint32_t index = count - 1; index; index--) {
		struct markpool_node node = node_at(reader, index);

		if (MARKPOOL_FRAME_KIND(node.frame) == MARKPOOL_KIND_HOLE)
			continue;
		if (node.parent >= index)
			return fail(error, "node %u comes before its parent",
				    index);
		links[index].next_sibling = links[node.parent].first_child;
		links[node.parent].first_child = index;
	}
	return true;
}

/* Depth first, so that every later pass over the run finds its data cached. */
static bool read_nodes(struct reader *reader, GError **error)
{
	struct state path[MAX_PATH_NODES] = {
		{ .next_child = reader->links[0].first_child }
	};

	for (int depth = 0; depth >= 0;) {
		struct state *parent = &path[depth];
		uint32_t index = parent->next_child;
		struct markpool_node node = node_at(reader, index);

		if (!index) {
			depth--;
			continue;
		}
		parent->next_child = reader->links[index].next_sibling;
		if (MARKPOOL_FRAME_KIND(node.frame) >= MARKPOOL_NOTE_CARRY) {
			read_note(reader, parent, node);
			continue;
		}
		if (++depth == MAX_PATH_NODES)
			return fail(error, "node %u is too deep", index);
		path[depth] = *parent;
		read_step(reader, &path[depth], index, node);
	}
	return true;
}

static uint64_t since_start(const struct process *process, uint64_t ns)
{
	uint64_t start = process->start_ns;

	return start && ns ? MAX(ns, start + 1) - start : 0;
}

/* A thread keeps the name and the policy that it had at its last checked event. */
void calltree_add(struct calltree_events *events)
{
	struct process *process = events->process;
	struct sample *sample = &events->sample;

	sample->tid = events->thread.tid;
	sample->first_ns = since_start(process, sample->first_ns);
	sample->last_ns = since_start(process, sample->last_ns);
	if (events->thread.policy)
		sample->role = process_role(process, &events->thread);
	if (sample->tid) {
		struct thread *thread = process_thread(process, sample->tid);

		if (!thread->policy || sample->phase == PHASE_CHECKED)
			thread_describe(thread, &events->thread);
	}
	process_add_sample(process, events->event, sample);
}

static void add_samples(const struct reader *reader, enum event event)
{
	const struct calltree_source *source = reader->source;

	for_each_item(const struct counted, counted, reader->counted) {
		const struct heading *heading = counted->heading;
		struct calltree_events events = {
			source->process, event,		counted->sample,
			heading->thread, counted->node, heading->tag,
			counted->other,
		};

		if (!counted->sample.count)
			continue;
		if (heading->tagged && source->tagged ?
			    source->tagged(source, &events) :
			    !!source->process)
			calltree_add(&events);
	}
}

static bool check_root(struct markpool_node root, GError **error)
{
	if (MARKPOOL_FRAME_KIND(root.frame) != MARKPOOL_KIND_ROOT)
		return fail(error, "a call tree has no root");
	if (MARKPOOL_FRAME_VALUE(root.frame) != MARKPOOL_TREE_VERSION)
		return fail(
			error,
			"a call tree has version %llu, and this markctl reads version %d",
			MARKPOOL_FRAME_VALUE(root.frame),
			MARKPOOL_TREE_VERSION);
	return true;
}

bool calltree_read(const struct calltree_source *source, enum event event,
		   struct bytes nodes, GError **error)
{
	size_t count = nodes.size / sizeof(struct markpool_node);
	struct reader reader = {
		.source = source,
		.run = symbols_run(source->code.symbols),
		.nodes = nodes,
	};
	bool ok;

	if (nodes.size % sizeof(struct markpool_node))
		return fail(error, "a call tree ends inside a node");
	if (count > MARKPOOL_MAX_NODES)
		return fail(error, "a call tree has over %d nodes",
			    MARKPOOL_MAX_NODES);
	if (!count)
		return true;
	if (!check_root(node_at(&reader, 0), error))
		return false;

	reader.links = g_new0(struct links, count);
	reader.headings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	reader.counted = g_array_new(false, false, sizeof(struct counted));
	ok = link_nodes(&reader, count, error) && read_nodes(&reader, error);
	if (ok)
		add_samples(&reader, event);
	if (ok && source->process)
		source->process->dropped[event] += node_at(&reader, 0).count;
	g_array_unref(reader.counted);
	g_hash_table_unref(reader.headings);
	g_free(reader.links);
	return ok;
}
