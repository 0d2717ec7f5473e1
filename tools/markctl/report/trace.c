// SPDX-License-Identifier: MIT
/*
 * Chrome's trace-event JSON, which Perfetto opens. Each kept cycle is a "process"
 * of its own, because two of them may cover the same time on one thread or CPU.
 */
#include "report/explain.h"
#include "report/format.h"
#include "report/spans.h"
#include "report/tracks.h"
#include "saved/fields.h"
#include "symbols/frame.h"

/*
 * Times are in microseconds, as floating point. A viewer drops a slice that
 * overlaps its neighbour by a rounding error, and eighths have none.
 */
#define GRID_NS 125

struct tracer {
	const struct run *run;
	FILE *out;
	uint64_t events;
	uint64_t origin_ns; /* of the cycle's spans */
	int pid; /* that of its first track */
	int tid; /* of the track in hand; no two have the same */
};

/* Takes the reference to @event. */
static void emit(struct tracer *tracer, json_t *event)
{
	json_object_set_new(event, "pid", json_integer(tracer->pid));
	json_object_set_new(event, "tid", json_integer(tracer->tid));
	fputs(tracer->events++ ? ",\n" : "\n", tracer->out);
	json_dumpf(event, tracer->out, JSON_COMPACT);
	json_decref(event);
}

static void emit_name(struct tracer *tracer, const char *kind, const char *name)
{
	emit(tracer, json_pack("{s:s, s:s, s:{s:s}}", "ph", "M", "name", kind,
			       "args", "name", name));
}

static double microseconds(const struct tracer *tracer, uint64_t ns)
{
	uint64_t steps = (tracer->origin_ns + ns) / GRID_NS;

	return (double)steps * GRID_NS / 1000;
}

static void emit_slice(struct tracer *tracer, const char *category,
		       const char *name, const struct span *span, json_t *args)
{
	double start = microseconds(tracer, span->start_ns);
	double end = microseconds(tracer, span_end(span));

	if (end <= start) {
		json_decref(args);
		return;
	}
	json_object_set_new(args, "ns", json_from_number(span->ns));
	emit(tracer, json_pack("{s:s, s:s, s:s, s:f, s:f, s:o}", "ph", "X",
			       "cat", category, "name", name, "ts", start,
			       "dur", end - start, "args", args));
}

static void add_stack(const struct run *run, json_t *args, const char *key,
		      uint32_t stack)
{
	json_t *frames;

	if (!stack)
		return;
	frames = json_array();
	for (; stack; stack = run_caller(run, stack)) {
		g_autofree char *function = frame_brief(run_frame(run, stack));
		g_autofree char *position =
			frame_position(run_frame(run, stack));
		g_autofree char *both =
			g_strjoin("  ", function, position, NULL);

		json_array_append_new(frames, json_from_text(both));
	}
	json_object_set_new(args, key, frames);
}

static void emit_track(struct tracer *tracer, const struct track *track)
{
	g_autofree char *name = track->kind == TRACK_CPU ?
					g_strdup_printf("CPU %u", track->cpu) :
					task_text(&track->task);

	tracer->tid++;
	emit_name(tracer, "thread_name", name);
	for_each_item(const struct span, span, track->spans) {
		g_autofree char *label = track_label(track, span);
		g_autofree char *detail =
			track_detail(tracer->run, track, span);
		json_t *args = json_pack("{s:s}", "detail", detail);

		if (span->cpu != NO_CPU)
			json_object_set_new(args, "cpu",
					    json_integer(span->cpu));
		add_stack(tracer->run, args, "stack", span->stack);
		add_stack(tracer->run, args, "other_stack", span->other_stack);
		emit_slice(tracer, cause_names[span->cause], label, span, args);
	}
}

static void emit_cycle(struct tracer *tracer, const struct loop *loop,
		       const struct cycle *cycle)
{
	const struct short_text began = wall_time(cycle->wall_ns);
	g_autoptr(GArray) tracks = tracks_new(cycle);
	g_autofree char *summary = cycle_summary(tracer->run, cycle);
	g_autofree char *thread = task_name(&loop->task);
	g_autofree char *title =
		g_strdup_printf("%s, %s: %s at %s", thread, cycle_title(cycle),
				exact_time(cycle->length_ns).text, began.text);
	struct span whole = { .start_ns = cycle_offset(cycle),
			      .ns = cycle->length_ns };

	tracer->origin_ns = cycle->view_start_ns;
	tracer->pid = ++tracer->tid;
	emit_name(tracer, "process_name", title);
	emit_name(tracer, "thread_name", "cycle");
	emit_slice(tracer, "cycle", cycle_title(cycle), &whole,
		   json_pack("{s:s, s:s, s:o}", "summary", summary, "began",
			     began.text, "overruns",
			     json_from_number(cycle->overruns)));
	if (loop->deadline_ns && loop->deadline_ns < whole.ns) {
		whole.start_ns += loop->deadline_ns;
		whole.ns -= loop->deadline_ns;
		emit_slice(tracer, "cycle", "past the deadline", &whole,
			   json_object());
	}
	for_each_item(const struct track, track, tracks)
		emit_track(tracer, track);
}

void format_trace(const struct request *request, FILE *out)
{
	struct tracer tracer = { .run = request->run, .out = out };

	fputs("{\"traceEvents\":[", out);
	for_each_loop(loop, request->run)
		for_each_item(const struct cycle, cycle, loop->kept)
			emit_cycle(&tracer, loop, cycle);
	fputs("\n]}\n", out);
}
