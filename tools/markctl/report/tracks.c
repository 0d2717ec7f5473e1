// SPDX-License-Identifier: MIT
/* A kept cycle as tracks, one for each thread and CPU, for whatever draws it. */
#include "report/tracks.h"

#include "report/spans.h"

struct builder {
	GArray *tracks;
	GHashTable *threads; /* from an id to its track's index, plus one */
	GHashTable *cpus;
};

/* The result lasts until the next track is added. */
static struct track *track_for(struct builder *builder, enum track_kind kind,
			       const struct span *span)
{
	GHashTable *known = kind == TRACK_CPU ? builder->cpus :
						builder->threads;
	void *key = GUINT_TO_POINTER(kind == TRACK_CPU ? span->cpu :
							 span->task.tid);
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));

	if (!number) {
		struct track track = {
			.kind = kind,
			.task = span->task,
			.cpu = span->cpu,
			.spans = g_array_new(false, false, sizeof(*span)),
		};

		number = g_array_append_val(builder->tracks, track)->len;
		g_hash_table_insert(known, key, GUINT_TO_POINTER(number));
	}
	return &g_array_index(builder->tracks, struct track, number - 1);
}

/* Adds as much of @span as lies between @from and @to. */
static void add_clipped(GArray *spans, struct span span, uint64_t from,
			uint64_t to)
{
	to = MIN(to, span_end(&span));
	span.start_ns = MAX(from, span.start_ns);
	span.ns = to - span.start_ns;
	if (to > span.start_ns)
		g_array_append_val(spans, span);
}

/* Adds the parts of @run that the cycle's timeline does not cover to @track. */
static void add_time_on_cpu(struct track *track, const struct span *run)
{
	GArray *spans = track->spans;
	guint at = 0, above = track->told;
	uint64_t from = 0;

	while (at < above) {
		guint middle = at + (above - at) / 2;

		if (span_end(&g_array_index(spans, struct span, middle)) <=
		    run->start_ns)
			at = middle + 1;
		else
			above = middle;
	}
	for (; at < track->told && from < span_end(run); at++) {
		const struct span told = g_array_index(spans, struct span, at);

		add_clipped(spans, *run, from, told.start_ns);
		from = MAX(from, span_end(&told));
	}
	add_clipped(spans, *run, from, UINT64_MAX);
}

static int compare_spans(const void *a, const void *b)
{
	const struct span *left = a, *right = b;

	return compare(left->start_ns, right->start_ns) ?:
		       compare(right->ns, left->ns)	?:
		       compare(left->cause, right->cause);
}

static bool goes_on(const struct span *span, const struct span *next)
{
	return span->cause == next->cause && span->cpu == next->cpu &&
	       span->task.tid == next->task.tid &&
	       span->other.tid == next->other.tid &&
	       span->other.idle == next->other.idle &&
	       span->stack == next->stack && span->what == next->what;
}

/* Joins like spans that only interrupts separate, which then lie within the span. */
static void join(GArray *spans)
{
	struct span *out = (struct span *)spans->data, *last = NULL;
	uint64_t reach = 0;

	for_each_item(const struct span, span, spans) {
		bool adjoins = last && span->start_ns == reach;

		reach = span_end(span);
		if (adjoins && goes_on(last, span)) {
			last->ns = reach - last->start_ns;
			last->count += span->count;
			continue;
		}
		if (span->cause != CAUSE_INTERRUPTS)
			last = out;
		else if (!adjoins)
			last = NULL;
		*out++ = *span;
	}
	g_array_set_size(spans, out - (struct span *)spans->data);
}

/* A span that starts within another and outlasts it is cut short. */
static void nest(GArray *spans)
{
	g_autofree uint64_t *ends = g_new(uint64_t, spans->len + 1);
	guint open = 0;

	g_array_sort(spans, compare_spans);
	for_each_item(struct span, span, spans) {
		while (open && ends[open - 1] <= span->start_ns)
			open--;
		if (open)
			span->ns =
				MIN(span->ns, ends[open - 1] - span->start_ns);
		ends[open++] = span_end(span);
	}
}

static int compare_tracks(const void *a, const void *b)
{
	const struct track *left = a, *right = b;

	return compare(left->kind, right->kind)		    ?:
		       compare(right->weight, left->weight) ?:
		       compare(left->cpu, right->cpu);
}

static uint64_t time_within(const struct cycle *cycle, const struct span *span)
{
	uint64_t from = MAX(span->start_ns, cycle_offset(cycle));
	uint64_t to =
		MIN(span_end(span), cycle_offset(cycle) + cycle->length_ns);

	return to - MIN(from, to);
}

static void track_clear(void *track)
{
	g_array_unref(((struct track *)track)->spans);
}

GArray *tracks_new(const struct cycle *cycle)
{
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) cpus = g_hash_table_new(NULL, NULL);
	GArray *tracks = g_array_new(false, false, sizeof(struct track));
	struct builder builder = { tracks, threads, cpus };

	g_array_set_clear_func(tracks, track_clear);
	for_each_item(const struct span, span, cycle->timeline) {
		struct track *track = track_for(&builder, TRACK_INVOLVED, span);

		track->weight = MAX(track->weight, UINT32_MAX - span->depth);
		add_clipped(track->spans, *span, 0, UINT64_MAX);
		track->told = track->spans->len;
	}
	for_each_item(const struct span, span, cycle->cpus) {
		bool involved = false;
		struct track *track;

		if (span->cause == CAUSE_COMPUTING && span->task.tid &&
		    !span->task.idle) {
			track = track_for(&builder, TRACK_BYSTANDER, span);
			involved = track->kind == TRACK_INVOLVED;
			track->weight += involved ? 0 :
						    time_within(cycle, span);
			add_time_on_cpu(track, span);
		}
		track = track_for(&builder, TRACK_CPU, span);
		track->weight |= involved;
		add_clipped(track->spans, *span, 0, UINT64_MAX);
	}
	for_each_item(struct track, track, tracks) {
		if (track->kind == TRACK_INVOLVED)
			join(track->spans);
		nest(track->spans);
	}
	g_array_sort(tracks, compare_tracks);
	return tracks;
}

char *track_label(const struct track *track, const struct span *span)
{
	g_autofree char *other = task_name(&span->other);

	if (span->cause == CAUSE_INTERRUPTS)
		return g_strjoin(": ", "interrupt", span->what, NULL);
	if (track->kind == TRACK_CPU)
		return task_name(&span->task);
	if (span->cause == CAUSE_BLOCKED && span->what)
		return g_strconcat("blocked in ", span->what, NULL);
	if (span->cause == CAUSE_PREEMPTED && task_is_known(&span->other))
		return g_strconcat("preempted by ", other, NULL);
	if (span->cause == CAUSE_WOKEN_LATE && task_is_known(&span->other) &&
	    !span->other.idle)
		return g_strconcat("waiting to run, behind ", other, NULL);
	if (span->cause == CAUSE_LOCK && task_is_known(&span->other))
		return g_strconcat("waiting for a lock held by ", other, NULL);
	return g_strdup(cause_labels[span->cause]);
}

char *track_detail(const struct run *run, const struct track *track,
		   const struct span *span)
{
	if (track->kind == TRACK_CPU && span->cause == CAUSE_COMPUTING)
		return task_text(&span->task);
	return span_text(run, span);
}
