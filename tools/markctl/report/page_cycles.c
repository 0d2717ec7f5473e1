// SPDX-License-Identifier: MIT
/* Loops and their overruns, in the HTML report. */
#include "report/cycles.h"
#include "report/explain.h"
#include "report/hot_spots.h"
#include "report/page.h"
#include "report/spans.h"

/* A list of more parts than this hides those of under 1% until they are asked for. */
#define PARTS_SHOWN 8

static bool is_minor(const struct cycle *cycle, const struct span *part)
{
	return cycle->parts->len > PARTS_SHOWN &&
	       part->ns < cycle->length_ns / 100;
}

static void write_part(const struct printer *page, const struct cycle *cycle,
		       const struct span *part)
{
	double share = (double)part->ns / (double)MAX(cycle->length_ns, 1);
	g_autofree char *text = span_text(page->run, part);
	g_autofree char *task = task_name(&part->task);
	g_autofree char *other = task_name(&part->other);
	bool opens = part->stack || part->other_stack;
	FILE *out = page->out;

	markup(out,
	       "<%s class='part%s' style='--depth:%u'><%s><time>%s</time>\n"
	       "<span class='share'><i class='%s' style='width:%.1f%%'></i></span><span class='what'>",
	       opens ? "details" : "div", is_minor(cycle, part) ? " minor" : "",
	       part->depth, opens ? "summary" : "p", exact_time(part->ns).text,
	       cause_names[part->cause], 100 * MIN(share, 1));
	if (part->depth)
		markup(out, "<em>meanwhile %s was</em> ", task);
	markup(out, "%s</span></%s>\n", text, opens ? "summary" : "p");
	if (opens) {
		fputs("<div class='stacks'>", out);
		markup_stack(page, task, part->stack, part->stack);
		markup_stack(page, other, part->other_stack, part->other_stack);
		fputs("</div>", out);
	}
	fputs(opens ? "</details>\n" : "</div>\n", out);
}

static void write_hot_spots(const struct printer *page, const struct loop *loop,
			    const struct cycle *cycle)
{
	struct comparison all = compare_hot_spots(page->run, loop, cycle);
	g_autoptr(GArray) rows = all.rows;
	g_autofree char *remark = hot_remark(page->run, loop, &all);
	FILE *out = page->out;

	if (all.samples[SIDE_OVERRUNS]) {
		fputs("<table><tr><th>Overruns</th><th>Usually</th><th>Computing at</th></tr>\n",
		      out);
		for_each_item(const struct hot_row, row, rows) {
			g_autofree char *place =
				hot_place(page->run, row->stack);

			markup(out,
			       "<tr><td>%s</td><td>%s</td><td>%s</td></tr>\n",
			       hot_share(&all, row, SIDE_OVERRUNS).text,
			       hot_share(&all, row, SIDE_USUAL).text, place);
		}
		fputs("</table>\n", out);
	}
	markup(out, "<p class='aside'>%s</p>\n", remark);
}

static void write_account(const struct printer *page, const struct loop *loop,
			  const struct cycle *cycle)
{
	struct capture capture;
	unsigned int minor = 0;

	print_occasion(capture_start(&capture, page->run)->out, cycle);
	markup_captured(page->out, "aside", &capture);
	page_timeline(page, loop, cycle);
	for_each_item(const struct span, part, cycle->parts) {
		write_part(page, cycle, part);
		minor += is_minor(cycle, part);
	}
	if (minor)
		markup(page->out,
		       "<p class='aside'><label><input type='checkbox'/> show %u part%s of under 1%%</label></p>\n",
		       minor, text_plural(minor));
	if (overran_by_computing(cycle))
		write_hot_spots(page, loop, cycle);
	if (cycle->overruns > 1)
		markup(page->out,
		       "<p class='aside'>the first was at %s, and the last at %s</p>\n",
		       wall_time(cycle->first_wall_ns).text,
		       wall_time(cycle->last_wall_ns).text);
}

static void write_overrun(const struct printer *page, const struct loop *loop,
			  const struct cycle *cycle)
{
	struct explanation explanation = explain(page->run, cycle);
	const struct span *chief = chief_part(cycle);
	const char *advice = deadline_advice(page->run, loop);
	g_autofree char *story = explanation.story;
	g_autofree char *thread = task_name(&loop->task);
	FILE *out = page->out;

	markup(out,
	       "<article class='overrun'><div class='head'><h3><i class='%s'></i>%s</h3>\n"
	       "<span class='count'>%s of %s of %s</span></div>\n<p class='story'>%s",
	       cause_names[chief ? chief->cause : CAUSE_UNKNOWN],
	       explanation.title, text_count(cycle->overruns).text,
	       text_amount(loop->cycles, cycle_noun(loop)).text, thread, story);
	if (explanation.cure)
		markup(out, "; <strong>%s</strong>", explanation.cure);
	fputs(".</p>\n", out);
	if (advice)
		markup(out, "<p class='aside'>%s</p>\n", advice);
	write_account(page, loop, cycle);
	fputs("</article>\n", out);
}

void page_overruns(const struct printer *page)
{
	for_each_loop(loop, page->run)
		for_each_item(const struct cycle, cycle, loop->kept)
			if (cycle->overruns)
				write_overrun(page, loop, cycle);
}

static void write_loop(const struct printer *page, const struct loop *loop)
{
	g_autofree char *thread = task_text(&loop->task);
	g_auto(GStrv) caveats = loop_caveats(loop);
	struct capture capture;
	FILE *out = page->out;

	markup(out, "<article class='loop'><div class='head'><h3>%s</h3>",
	       thread);
	print_loop_terms(capture_start(&capture, page->run)->out, loop);
	markup_captured(out, "count", &capture);
	fputs("</div>\n", out);
	print_loop_place(capture_start(&capture, page->run), loop);
	markup_captured(out, "aside", &capture);
	fputs("<div class='histograms'>\n", out);
	if (loop_has_latency(loop))
		page_histogram(out, "Wake-up latency", &loop->latency, 0);
	page_histogram(out, "Length", &loop->length, loop->deadline_ns);
	fputs("</div>\n", out);
	for (char **caveat = caveats; *caveat; caveat++)
		markup(out, "<p class='aside'>%s</p>\n", *caveat);
	if (!loop->overruns && loop->kept->len) {
		markup(out,
		       "<details class='more'><summary>The longest %s</summary>\n",
		       cycle_noun(loop));
		write_account(page, loop,
			      &g_array_index(loop->kept, struct cycle, 0));
		fputs("</details>\n", out);
	}
	fputs("</article>\n", out);
}

void page_loops(const struct printer *page)
{
	for_each_loop(loop, page->run)
		write_loop(page, loop);
}
