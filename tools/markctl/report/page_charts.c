// SPDX-License-Identifier: MIT
/*
 * The HTML report's histograms and timelines. They are elements placed by
 * percentages, so they fit any window with no script, and their text stays legible.
 */
#include <math.h>

#include "report/page.h"
#include "report/spans.h"
#include "report/tracks.h"

#define BINS 48

/* Where a mark's label no longer has room on its right, in percent. */
#define FLIP_AT 60

/* A span with a smaller share of the timeline has no label, in percent. */
#define LEAST_LABELLED 0.05

static const guint tracks_shown[NR_TRACK_KINDS] = { 6, 3, 4 };

/* A logarithmic axis of time, in powers of ten of nanoseconds. */
struct axis {
	double low;
	double step; /* the width of a bin */
};

static double power_of(uint64_t ns)
{
	return log10((double)MAX(ns, 100));
}

/* The deadline lies on an edge, so that each bin is wholly early or wholly late. */
static struct axis axis_for(const GArray *buckets, uint64_t deadline_ns)
{
	double anchor = power_of(deadline_ns);
	double low = deadline_ns ? anchor : INFINITY, high = anchor, step;

	for_each_item(const struct bucket, bucket, buckets) {
		low = fmin(low, power_of(bucket->ns));
		high = fmax(high, power_of(bucket->ns));
	}
	step = fmax(high - low, 1) / (BINS - 6);
	low = (low + high - step * BINS) / 2;
	return (struct axis){ anchor - step * round((anchor - low) / step),
			      step };
}

static double axis_percent(const struct axis *axis, uint64_t ns)
{
	return (power_of(ns) - axis->low) / axis->step * 100 / BINS;
}

static uint64_t bin_start(const struct axis *axis, int bin)
{
	return (uint64_t)fmin(round(pow(10, axis->low + bin * axis->step)),
			      1e19);
}

static void draw_deadline(FILE *out, double percent, uint64_t deadline_ns)
{
	markup(out,
	       "<div class='deadline %s' style='left:%.3f%%'><b>deadline %s</b></div>\n",
	       percent > FLIP_AT ? "flipped" : "", percent,
	       exact_time(deadline_ns).text);
}

static void draw_ticks(FILE *out, const struct axis *axis)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	static const unsigned int leads[] = { 1, 2, 5 };
	const double decades = axis->step * BINS;
	const int stride = decades > 6 ? 2 : 1;

	fputs("<div class='axis'>", out);
	for (int power = 2; power < 12; power += stride) {
		for (int i = 0; i < (decades > 2.2 ? 1 : 3); i++) {
			double percent = axis_percent(
				axis, leads[i] * (uint64_t)pow(10, power));

			if (percent > 2 && percent < 98)
				markup(out,
				       "<b style='left:%.2f%%'>%.0f %s</b>",
				       percent, leads[i] * pow(10, power % 3),
				       units[power / 3]);
		}
	}
	fputs("</div>\n", out);
}

/* Heights are logarithmic too, or one cycle in a million would not show. */
static void draw_bins(FILE *out, const struct distribution *times,
		      uint64_t deadline_ns)
{
	const struct axis axis = axis_for(times->buckets, deadline_ns);
	double counts[BINS] = {}, most = 1, top;

	for_each_item(const struct bucket, bucket, times->buckets) {
		int bin = (int)(axis_percent(&axis, bucket->ns) * BINS / 100 +
				1e-6);

		bin = CLAMP(bin, 0, BINS - 1);
		counts[bin] += (double)bucket->count;
		most = fmax(most, counts[bin]);
	}
	top = log10(most) * 1.15 + 0.8;
	fputs("<div class='plot'>\n", out);
	for (int power = 0; power <= log10(most); power += 1 + (int)top / 6)
		markup(out,
		       "<div class='grid' style='bottom:%.1f%%'><b>%.0f%s</b></div>\n",
		       (power + 0.5) / top * 100,
		       pow(10, power < 9 ? power % 3 : power - 9),
		       (const char *[]){ "", "k", "M",
					 "G" }[MIN(power / 3, 3)]);
	for (int bin = 0; bin < BINS; bin++) {
		uint64_t start = bin_start(&axis, bin);

		if (counts[bin])
			markup(out,
			       "<i class='%s' style='left:%.2f%%;width:%.2f%%;height:%.1f%%' title='%.0f from %s to %s'></i>\n",
			       deadline_ns && start >= deadline_ns ? "missed" :
								     "",
			       100.0 * bin / BINS, 100.0 / BINS,
			       (log10(counts[bin]) + 0.5) / top * 100,
			       counts[bin], exact_time(start).text,
			       exact_time(bin_start(&axis, bin + 1)).text);
	}
	if (deadline_ns)
		draw_deadline(out, axis_percent(&axis, deadline_ns),
			      deadline_ns);
	fputs("</div>\n", out);
	draw_ticks(out, &axis);
}

void page_histogram(FILE *out, const char *title,
		    const struct distribution *times, uint64_t deadline_ns)
{
	markup(out,
	       "<figure class='histogram'><figcaption><h4>%s</h4><dl>\n"
	       "<div><dt>median</dt><dd>%s</dd></div>\n"
	       "<div><dt>99.9%%</dt><dd>%s</dd></div>\n"
	       "<div><dt>worst</dt><dd class='%s'>%s</dd></div></dl></figcaption>\n",
	       title, exact_time(times->median_ns).text,
	       exact_time(times->p999_ns).text,
	       deadline_ns && times->worst_ns > deadline_ns ? "missed" : "",
	       exact_time(times->worst_ns).text);
	if (times->buckets->len)
		draw_bins(out, times, deadline_ns);
	fputs("</figure>\n", out);
}

struct timeline {
	const struct printer *page;
	const struct loop *loop;
	double start_ns; /* of the cycle */
	double from_ns; /* the left edge */
	double ns; /* from there to the right edge */
};

static double percent_at(const struct timeline *timeline, double ns)
{
	return CLAMP(100 * (ns - timeline->from_ns) / timeline->ns, 0, 100);
}

static void draw_bar(const struct timeline *timeline, const char *style,
		     const struct span *span, const char *label,
		     const char *detail)
{
	double start = (double)span->start_ns,
	       since = start - timeline->start_ns;
	double left = percent_at(timeline, start);
	double width = percent_at(timeline, start + (double)span->ns) - left;
	FILE *out = timeline->page->out;

	if (width <= 0)
		return;
	markup(out,
	       "<i class='%s' style='left:%.4f%%;width:%.4f%%' title='%s from %s%s: %s'>",
	       style, left, width, exact_time(span->ns).text,
	       since < 0 ? "\u2212" : "+",
	       exact_time((uint64_t)fmin(fabs(since), 1e19)).text, detail);
	if (width >= LEAST_LABELLED)
		markup(out, "<b style='--letters:%ld'>%s</b>",
		       g_utf8_strlen(label, -1), label);
	fputs("</i>\n", out);
}

static void draw_cycle(const struct timeline *timeline,
		       const struct cycle *cycle)
{
	uint64_t allowed = timeline->loop->deadline_ns ?: UINT64_MAX;
	struct span span = { .start_ns = cycle_offset(cycle),
			     .ns = MIN(allowed, cycle->length_ns) };
	struct short_text late = text_format(
		"%s late", exact_time(cycle->length_ns - span.ns).text);
	FILE *out = timeline->page->out;

	fputs("<div class='track'><p><b>cycle</b></p><div class='lane'>", out);
	draw_bar(timeline, "in-time", &span, "", "in time");
	span.start_ns += span.ns;
	span.ns = cycle->length_ns - span.ns;
	draw_bar(timeline, "missed", &span, late.text, "past the deadline");
	fputs("</div></div>\n", out);
}

/* On a CPU, the colour says who ran. */
static const char *style_of(const struct timeline *timeline,
			    const struct track *track, const struct span *span)
{
	if (track->kind != TRACK_CPU || span->cause != CAUSE_COMPUTING)
		return cause_names[span->cause];
	if (span->task.idle)
		return "idle";
	if (span->task.tid && span->task.tid == timeline->loop->task.tid)
		return cause_names[CAUSE_COMPUTING];
	return span->task.priority ? "urgent" : "ordinary";
}

static void draw_track(const struct timeline *timeline,
		       const struct track *track)
{
	const struct task *task = &track->task;
	g_autofree char *name = task_name(task);
	FILE *out = timeline->page->out;

	if (track->kind == TRACK_CPU) {
		markup(out, "<div class='track cpu'><p><b>CPU %u</b>",
		       track->cpu);
	} else {
		markup(out, "<div class='track'><p title='%u %s'><b>%s</b> %s",
		       task->tid, name, name,
		       !task->policy ? "" :
		       g_str_has_prefix(task->policy, "SCHED_") ?
				       task->policy + strlen("SCHED_") :
				       task->policy);
		if (task->priority && task->priority < 100)
			markup(out, " %u", task->priority);
	}
	fputs("</p><div class='lane'>\n", out);
	for_each_item(const struct span, span, track->spans) {
		g_autofree char *label = track_label(track, span);
		g_autofree char *detail =
			track_detail(timeline->page->run, track, span);

		draw_bar(timeline, style_of(timeline, track, span), span, label,
			 detail);
	}
	fputs("</div></div>\n", out);
}

void page_timeline(const struct printer *page, const struct loop *loop,
		   const struct cycle *cycle)
{
	const double start = (double)cycle_offset(cycle);
	const double length = (double)MAX(cycle->length_ns, 1);
	const struct timeline timeline = { page, loop, start,
					   start - 0.06 * length,
					   1.1 * length };
	g_autoptr(GArray) tracks = tracks_new(cycle);
	guint seen[NR_TRACK_KINDS] = {}, left_out = 0;
	FILE *out = page->out;

	if (!tracks->len)
		return;
	markup(out,
	       "<figure class='timeline' data-from='%.0f' data-ns='%.0f'><div class='window'><div class='tracks'>\n",
	       timeline.from_ns - start, timeline.ns);
	draw_cycle(&timeline, cycle);
	for_each_item(const struct track, track, tracks) {
		bool matters = track->kind != TRACK_BYSTANDER ||
			       track->weight > cycle->length_ns / 100;

		if (matters && seen[track->kind]++ < tracks_shown[track->kind])
			draw_track(&timeline, track);
		else
			left_out++;
	}
	fputs("<div class='marks'><div class='axis'></div>", out);
	if (loop->deadline_ns && loop->deadline_ns <= cycle->length_ns)
		draw_deadline(out,
			      percent_at(&timeline,
					 start + (double)loop->deadline_ns),
			      loop->deadline_ns);
	fputs("</div></div></div><figcaption><output></output>", out);
	if (left_out)
		markup(out, "<span>--format trace has %u more track%s</span>",
		       left_out, text_plural(left_out));
	fputs("</figcaption></figure>\n", out);
}
