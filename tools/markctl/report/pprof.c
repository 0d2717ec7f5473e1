// SPDX-License-Identifier: MIT
/*
 * pprof: a gzipped protocol buffer. Messages that follow each other are read as
 * one, so each record is written as a profile of its own and none is kept.
 */
#include <pprof.pb-c.h>
#include <zlib.h>

#include "cli.h"
#include "report/format.h"
#include "symbols/frame.h"
#include "report/words.h"

#define BATCH_BYTES (256 << 10)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define ZLIB_MEMORY_LEVEL 8

struct writer {
	const struct run *run;
	enum event event;
	FILE *out;
	z_stream zlib;
	GString *batch;
	/* These give the id of each thing that has been written. */
	GHashTable *texts;
	GHashTable *mappings; /* by the object's path */
	struct tree functions; /* a file under a name, as texts */
	uint32_t *locations; /* by frame; 0 until it is written */
	uint32_t location_count;
	GArray *path; /* of uint64_t */
};

static void compress_batch(struct writer *writer, int flush)
{
	z_stream *zlib = &writer->zlib;
	unsigned char buffer[64 << 10];

	zlib->next_in = (Bytef *)writer->batch->str;
	zlib->avail_in = writer->batch->len;
	do {
		zlib->next_out = buffer;
		zlib->avail_out = sizeof(buffer);
		deflate(zlib, flush);
		fwrite(buffer, 1, sizeof(buffer) - zlib->avail_out,
		       writer->out);
	} while (!zlib->avail_out);
	g_string_truncate(writer->batch, 0);
}

static void emit(struct writer *writer, const Pprof__Profile *part)
{
	GString *batch = writer->batch;
	size_t start = batch->len;

	g_string_set_size(batch, start + pprof__profile__get_packed_size(part));
	pprof__profile__pack(part, (uint8_t *)batch->str + start);
	if (batch->len >= BATCH_BYTES)
		compress_batch(writer, Z_NO_FLUSH);
}

/* Writes a profile whose repeated @field holds @item alone. */
#define EMIT_ONE(writer, field, item)                        \
	do {                                                 \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		typeof(*part_.field) item_ = (item);         \
		part_.n_##field = 1;                         \
		part_.field = &item_;                        \
		emit(writer, &part_);                        \
	} while (0)

static uint32_t text_index(struct writer *writer, const char *text)
{
	void *index;

	text = text ?: "";
	if (!g_hash_table_lookup_extended(writer->texts, text, NULL, &index)) {
		index = GUINT_TO_POINTER(g_hash_table_size(writer->texts));
		g_hash_table_insert(writer->texts, g_strdup(text), index);
		EMIT_ONE(writer, texts, (char *)text);
	}
	return GPOINTER_TO_UINT(index);
}

/* The flags keep pprof from looking for the file, which may have changed. */
static uint32_t mapping_id(struct writer *writer, const char *object)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	mapping.id =
		GPOINTER_TO_UINT(g_hash_table_lookup(writer->mappings, object));
	if (mapping.id || !object)
		return mapping.id;
	mapping.id = g_hash_table_size(writer->mappings) + 1;
	/* This range says that addresses are already the file's own. */
	mapping.limit = UINT64_MAX;
	mapping.path = text_index(writer, object);
	mapping.has_functions = true;
	mapping.has_files = true;
	mapping.has_lines = true;
	mapping.has_inlined_frames = true;
	g_hash_table_insert(writer->mappings, (char *)object,
			    GUINT_TO_POINTER(mapping.id));
	EMIT_ONE(writer, mappings, &mapping);
	return mapping.id;
}

static uint32_t function_id(struct writer *writer, const struct frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	g_autofree char *name = frame_function(frame);
	struct tree *known = &writer->functions;
	uint32_t count = known->count;

	function.name = text_index(writer, name);
	function.file = text_index(writer, frame->file);
	function.id = tree_child(known,
				 tree_child(known, TREE_ROOT, function.name),
				 function.file);
	if (function.id >= count)
		EMIT_ONE(writer, functions, &function);
	return function.id;
}

static uint32_t add_location(struct writer *writer, const struct frame *frame)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;

	line.function = function_id(writer, frame);
	line.number = frame->line;
	location.id = ++writer->location_count;
	location.mapping = mapping_id(writer, frame->object);
	location.address = frame->offset;
	location.n_lines = 1;
	location.lines = &lines;
	EMIT_ONE(writer, locations, &location);
	return location.id;
}

static void trace_path(struct writer *writer, uint32_t stack)
{
	const struct run *run = writer->run;

	g_array_set_size(writer->path, 0);
	for (; stack; stack = run_caller(run, stack)) {
		uint32_t *known =
			&writer->locations[run->stacks.nodes[stack].label];
		uint64_t id;

		if (!*known)
			*known = add_location(writer, run_frame(run, stack));
		id = *known;
		g_array_append_val(writer->path, id);
	}
}

enum {
	MAX_LABELS = 5
};

struct labels {
	Pprof__Label items[MAX_LABELS];
	Pprof__Label *pointers[MAX_LABELS];
	size_t count;
};

static void add_label(struct writer *writer, struct labels *labels,
		      const char *key, const char *value)
{
	Pprof__Label *label = &labels->items[labels->count];

	if (!value)
		return;
	pprof__label__init(label);
	label->key = text_index(writer, key);
	label->value = text_index(writer, value);
	labels->pointers[labels->count++] = label;
}

static void label_sample(struct writer *writer, struct labels *labels,
			 const struct process *process,
			 const struct sample *sample)
{
	const struct thread *thread = sample_thread(process, sample);

	add_label(writer, labels, "process", process->name);
	add_label(writer, labels, "thread", thread ? thread->name : NULL);
	if (writer->event == EVENT_CPU)
		return;
	add_label(writer, labels, "phase", phase_names[sample->phase]);
	add_label(writer, labels, "action", action_names[sample->action]);
	add_label(writer, labels, "mapping", sample->mapping);
}

static bool has_bytes(enum event event)
{
	return event == EVENT_ALLOC || event == EVENT_HELD;
}

/* What one sample stands for, at the rate that was achieved. */
static int64_t period_ns(const struct process *process)
{
	double rate = process_rate(process) ?: process->hz;

	return rate >= 1e-3 ? (int64_t)(1e9 / rate) : 0;
}

static void write_samples(struct writer *writer, const struct process *process)
{
	enum event event = writer->event;
	uint64_t period = period_ns(process);

	for_each_item(const struct sample, sample, process->samples[event]) {
		uint64_t amount = event == EVENT_CPU ? sample->count * period :
						       sample->bytes;
		int64_t values[] = { (int64_t)sample->count,
				     (int64_t)MIN(amount, INT64_MAX) };
		Pprof__Sample record = PPROF__SAMPLE__INIT;
		struct labels labels = {};

		trace_path(writer, stack_of_interest(writer->run, sample->stack,
						     event));
		label_sample(writer, &labels, process, sample);
		record.n_locations = writer->path->len;
		record.locations = (uint64_t *)writer->path->data;
		record.n_values = event == EVENT_CPU || has_bytes(event) ? 2 :
									   1;
		record.values = values;
		record.n_labels = labels.count;
		record.labels = labels.pointers;
		EMIT_ONE(writer, samples, &record);
		if (ferror(writer->out))
			return;
	}
}

static Pprof__Measure add_measure(struct writer *writer, const char *name,
				  const char *unit)
{
	Pprof__Measure measure = PPROF__MEASURE__INIT;

	measure.name = text_index(writer, name);
	measure.unit = text_index(writer, unit);
	EMIT_ONE(writer, measures, &measure);
	return measure;
}

static void write_head(struct writer *writer)
{
	const struct run *run = writer->run;
	enum event event = writer->event;
	g_autofree char *totals = totals_text(run, event);
	Pprof__Profile head = PPROF__PROFILE__INIT;
	Pprof__Measure chief;

	text_index(writer, "");
	chief = add_measure(writer,
			    event == EVENT_CPU ? "samples" : event_names[event],
			    "count");
	if (event == EVENT_CPU) {
		chief = add_measure(writer, "cpu", "nanoseconds");
		head.period_measure = &chief;
		for_each_process(process, run)
			head.period = head.period ?: period_ns(process);
	} else if (has_bytes(event)) {
		Pprof__Measure bytes = add_measure(writer, "space", "bytes");

		if (event == EVENT_HELD)
			chief = bytes;
	}
	head.default_measure = chief.name;
	head.duration_ns = (int64_t)MIN(run->duration_ns, INT64_MAX);
	emit(writer, &head);
	EMIT_ONE(writer, comments, text_index(writer, totals));

	/* pprof takes the first mapping for the program. */
	for_each_process(process, run)
		if (process->samples[event]->len)
			mapping_id(writer, process->program);
}

void format_pprof(const struct request *request, FILE *out)
{
	const struct run *run = request->run;
	struct writer writer = {
		.run = run,
		.event = request->event,
		.out = out,
		.batch = g_string_new(NULL),
		.texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       NULL),
		.mappings = g_hash_table_new(NULL, NULL),
		.locations = g_new0(uint32_t, run->frames->len),
		.path = g_array_new(false, false, sizeof(uint64_t)),
	};

	if (deflateInit2(&writer.zlib, Z_BEST_SPEED, Z_DEFLATED,
			 GZIP_WINDOW_BITS, ZLIB_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		quit("cannot start to compress");
	tree_init(&writer.functions);
	write_head(&writer);
	for_each_process(process, run)
		write_samples(&writer, process);
	compress_batch(&writer, Z_FINISH);

	deflateEnd(&writer.zlib);
	tree_clear(&writer.functions);
	g_string_free(writer.batch, true);
	g_hash_table_unref(writer.texts);
	g_hash_table_unref(writer.mappings);
	g_free(writer.locations);
	g_array_unref(writer.path);
}
