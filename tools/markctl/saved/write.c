// SPDX-License-Identifier: MIT
/* Writes a saved run. */
#include <zlib.h>

#include "saved/description.h"
#include "saved/layout.h"
#include "saved/saved.h"

struct writer {
	GString *parts[NR_SAVED_PARTS];
	GHashTable *numbers; /* of the texts so far */
};

static void append(struct writer *writer, enum saved_part part,
		   const void *data, size_t bytes)
{
	g_string_append_len(writer->parts[part], data, (gssize)bytes);
}

static uint32_t text_number(struct writer *writer, const char *text)
{
	uint32_t number =
		GPOINTER_TO_UINT(g_hash_table_lookup(writer->numbers, text));

	if (number || !text)
		return number;
	number = g_hash_table_size(writer->numbers) + 1;
	g_hash_table_insert(writer->numbers, (char *)text,
			    GUINT_TO_POINTER(number));
	append(writer, SAVED_TEXTS, text, strlen(text) + 1);
	return number;
}

static void write_description(struct writer *writer, const struct run *run)
{
	json_auto_t *description = description_write(run, NEEDED_KEYS);
	g_autofree char *text = json_dumps(description, JSON_COMPACT);

	append(writer, SAVED_DESCRIPTION, text, strlen(text));
}

static void write_frames(struct writer *writer, const struct run *run)
{
	for_each_item(const struct frame, frame, run->frames) {
		struct saved_frame saved = {
			.offset = frame->offset,
			.entry = frame->entry,
			.line = frame->line,
			.inlined = frame->inlined,
		};

		saved.function = text_number(writer, frame->function);
		saved.file = text_number(writer, frame->file);
		saved.object = text_number(writer, frame->object);
		append(writer, SAVED_FRAMES, &saved, sizeof(saved));
	}
}

static void write_samples(struct writer *writer, const struct process *process,
			  uint32_t index, enum event event)
{
	for_each_item(const struct sample, sample, process->samples[event]) {
		struct saved_sample saved = {
			.count = sample->count,
			.bytes = sample->bytes,
			.first_ns = sample->first_ns,
			.process = index,
			.tid = sample->tid,
			.role = sample->role,
			.stack = sample->stack,
			.mapping = text_number(writer, sample->mapping),
			.event = event,
			.phase = sample->phase,
			.action = sample->action,
			.context = sample->context,
			.total_ns = sample->total_ns,
			.longest_ns = sample->longest_ns,
			.other_stack = sample->other_stack,
			.other_role = sample->other_role,
		};

		saved.call = text_number(writer, sample->call);
		append(writer, SAVED_SAMPLES, &saved, sizeof(saved));
	}
}

/* Frees the parts. */
static GString *join(GString *parts[NR_SAVED_PARTS])
{
	struct saved_header header = { .magic = SAVED_MAGIC,
				       .version = SAVED_VERSION };
	GString *file = g_string_set_size(g_string_new(NULL), sizeof(header));

	for (int part = 0; part < NR_SAVED_PARTS; part++) {
		header.part_bytes[part] = parts[part]->len;
		header.checksum = crc32_z(header.checksum,
					  (Bytef *)parts[part]->str,
					  parts[part]->len);
		g_string_append_len(file, parts[part]->str,
				    (gssize)parts[part]->len);
		g_string_free(parts[part], true);
	}
	memcpy(file->str, &header, sizeof(header));
	return file;
}

GString *saved_encode(const struct run *run)
{
	struct writer writer = { .numbers = g_hash_table_new(NULL, NULL) };

	for (int part = 0; part < NR_SAVED_PARTS; part++)
		writer.parts[part] = g_string_new(NULL);
	write_description(&writer, run);
	write_frames(&writer, run);
	append(&writer, SAVED_STACKS, run->stacks.nodes + 1,
	       (run->stacks.count - 1) * sizeof(struct tree_node));
	for (guint i = 0; i < run->processes->len; i++)
		for (enum event event = 0; event < NR_EVENTS; event++)
			write_samples(&writer, run->processes->pdata[i], i,
				      event);
	g_hash_table_unref(writer.numbers);
	return join(writer.parts);
}

bool saved_write(const struct run *run, const char *path, GError **error)
{
	g_autoptr(GString) file = saved_encode(run);

	return output_write(path, file, error);
}
