// SPDX-License-Identifier: MIT
/* Reads a saved run, and trusts nothing in it. */
#include <zlib.h>

#include "cli.h"
#include "saved/description.h"
#include "input.h"
#include "saved/layout.h"
#include "saved/loops.h"
#include "saved/saved.h"

/* Above the deepest stack that can be recorded, with all its inlined calls. */
#define MAX_STACK_DEPTH 32768

struct reader {
	struct run *run;
	struct bytes parts[NR_SAVED_PARTS];
	GPtrArray *texts;
	size_t sample_bytes;
};

/* Copies out the next record of a part, if there is a whole one. */
static bool take(struct bytes *rest, void *record, size_t size)
{
	if (!rest->data || rest->size < size)
		return false;
	memcpy(record, rest->data, size);
	rest->data += size;
	rest->size -= size;
	return true;
}

static bool split(struct reader *reader, const GString *file, GError **error)
{
	struct bytes rest = { file->str, file->len };
	struct saved_header header;
	uint32_t checksum;

	if (!take(&rest, &header, sizeof(header)))
		return fail(error, "the saved run is cut short");
	if (!header.version || header.version > SAVED_VERSION)
		return fail(
			error,
			"the saved run has version %u, and this markctl reads up to version %d",
			header.version, SAVED_VERSION);
	reader->sample_bytes = header.version == 1 ?
				       SAVED_SAMPLE_V1_BYTES :
				       sizeof(struct saved_sample);
	checksum = crc32_z(0, (const Bytef *)rest.data, rest.size);
	for (int part = 0; part < NR_SAVED_PARTS; part++) {
		if (header.part_bytes[part] > rest.size)
			return fail(error, "the saved run is cut short");
		reader->parts[part] =
			(struct bytes){ rest.data, header.part_bytes[part] };
		rest.data += header.part_bytes[part];
		rest.size -= header.part_bytes[part];
	}
	if (rest.size || checksum != header.checksum)
		return fail(error,
			    "the saved run is damaged: its checksum is wrong");
	return true;
}

static bool read_description(struct reader *reader, GError **error)
{
	struct bytes text = reader->parts[SAVED_DESCRIPTION];
	json_error_t fault;
	json_auto_t *description = json_loadb(text.data, text.size, 0, &fault);

	if (!description)
		return fail(error, "%s", fault.text);
	return description_read(reader->run, description, error);
}

static bool read_texts(struct reader *reader, GError **error)
{
	struct bytes part = reader->parts[SAVED_TEXTS];

	if (part.size && part.data[part.size - 1])
		return fail(error, "the last text has no end");
	g_ptr_array_add(reader->texts, NULL);
	for (size_t at = 0; at < part.size; at += strlen(part.data + at) + 1)
		g_ptr_array_add(reader->texts,
				(char *)run_text(reader->run, part.data + at));
	return true;
}

static bool find_text(const struct reader *reader, uint32_t number,
		      const char **text)
{
	if (number >= reader->texts->len)
		return false;
	*text = reader->texts->pdata[number];
	return true;
}

static bool read_frames(struct reader *reader, GError **error)
{
	struct bytes rest = reader->parts[SAVED_FRAMES];
	struct saved_frame saved;

	while (take(&rest, &saved, sizeof(saved))) {
		struct frame frame = {
			.offset = saved.offset,
			.entry = saved.entry,
			.line = saved.line,
			.inlined = saved.inlined,
		};

		if (!find_text(reader, saved.function, &frame.function) ||
		    !find_text(reader, saved.file, &frame.file) ||
		    !find_text(reader, saved.object, &frame.object))
			return fail(error, "a frame names no text");
		run_add_frame(reader->run, &frame);
	}
	return !rest.size || fail(error, "the last frame is not whole");
}

static bool read_stacks(struct reader *reader, GError **error)
{
	struct bytes rest = reader->parts[SAVED_STACKS];
	struct tree *stacks = &reader->run->stacks;
	struct tree_node node;
	g_autofree uint16_t *depths =
		g_new0(uint16_t, rest.size / sizeof(node) + 1);

	for (uint32_t index = 1; take(&rest, &node, sizeof(node)); index++) {
		if (node.parent >= index ||
		    node.label >= reader->run->frames->len ||
		    depths[node.parent] == MAX_STACK_DEPTH)
			return fail(error, "stack %u is wrong", index);
		tree_append(stacks, node.parent, node.label);
		depths[index] = depths[node.parent] + 1;
	}
	for_each_process(process, reader->run)
		if (process->full_stack >= stacks->count)
			return fail(error, "\"full_stack\" names no stack");
	return !rest.size || fail(error, "the last stack is not whole");
}

static bool read_samples(struct reader *reader, GError **error)
{
	struct bytes rest = reader->parts[SAVED_SAMPLES];
	const struct run *run = reader->run;
	struct saved_sample saved = {};
	int64_t total = 0;

	while (take(&rest, &saved, reader->sample_bytes)) {
		struct sample sample = {
			.stack = saved.stack,
			.tid = saved.tid,
			.role = saved.role,
			.count = saved.count,
			.bytes = saved.bytes,
			.first_ns = saved.first_ns,
			.phase = saved.phase,
			.action = saved.action,
			.context = saved.context,
			.total_ns = saved.total_ns,
			.longest_ns = saved.longest_ns,
			.other_stack = saved.other_stack,
			.other_role = saved.other_role,
		};

		if (saved.process >= run->processes->len ||
		    MAX(saved.role, saved.other_role) >
			    ((const struct process *)
				     run->processes->pdata[saved.process])
				    ->roles->len ||
		    MAX(saved.stack, saved.other_stack) >= run->stacks.count ||
		    saved.event >= NR_EVENTS || saved.phase >= NR_PHASES ||
		    saved.action >= NR_ACTIONS ||
		    saved.context >= NR_CONTEXTS ||
		    !find_text(reader, saved.call, &sample.call) ||
		    !find_text(reader, saved.mapping, &sample.mapping))
			return fail(error, "a sample names what is not there");
		if (__builtin_add_overflow(total, saved.count, &total))
			return fail(error, "the counts are too large");
		process_add_sample(run->processes->pdata[saved.process],
				   saved.event, &sample);
	}
	return !rest.size || fail(error, "the last sample is not whole");
}

bool saved_recognise(const GString *head)
{
	return g_str_has_prefix(head->str, SAVED_MAGIC);
}

bool saved_read(struct run *run, const GString *file, GError **error)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	struct reader reader = { .run = run, .texts = texts };

	if (!split(&reader, file, error))
		return false;
	if (read_description(&reader, error) && read_texts(&reader, error) &&
	    read_frames(&reader, error) && read_stacks(&reader, error) &&
	    read_samples(&reader, error) && loops_check(run, error))
		return true;
	g_prefix_error(error, "the saved run is damaged: ");
	return false;
}
