// SPDX-License-Identifier: MIT
/* The HTML report: one page that needs no other file, and reads well unscripted. */
#include "report/page.h"

#include "judge/verdict.h"
#include "report/format.h"
#include "report/spans.h"
#include "report/summary.h"
#include "symbols/frame.h"

EMBED(page_style, "page.css");
EMBED(page_script, "page.js");

/* The lines that @print gives for the summary in text. */
static GStrv lines_of(const struct run *run,
		      void (*print)(const struct run *run, FILE *out))
{
	g_autofree char *text = NULL;
	struct capture capture;

	print(run, capture_start(&capture, run)->out);
	text = capture_end(&capture);
	return g_strsplit(g_strchomp(text), "\n", -1);
}

static const char *without_prefix(const char *line)
{
	static const char prefix[] = "markctl: ";

	return g_str_has_prefix(line, prefix) ? line + strlen(prefix) : line;
}

static void write_verdict(const struct printer *page)
{
	const struct run *run = page->run;
	g_auto(GStrv) lines = lines_of(run, summary_print_verdict);
	g_auto(GStrv) first = g_strsplit(without_prefix(lines[0]), ": ", 2);
	g_auto(GStrv) conditions = lines_of(run, print_conditions);
	const char *terms = "";

	if (*conditions && g_str_has_suffix(first[1], *conditions)) {
		terms = *conditions;
		first[1][strlen(first[1]) - strlen(terms)] = '\0';
	}
	markup(page->out,
	       "<h1><b class='%s'>%s</b> <span>%s<small>%s</small></span></h1>\n",
	       verdict_names[run_verdict(run)], first[0], first[1], terms);
	for (char **line = lines + 1; *line; line++)
		markup(page->out, "<p class='aside'>%s</p>\n",
		       without_prefix(*line));
}

static void write_header(const struct printer *page)
{
	const struct run *run = page->run;
	struct capture capture;
	FILE *out = page->out;

	markup(out, "<header><p class='command'><b>markpool</b><code>%s</code>",
	       run_title(run));
	if (run->duration_ns)
		markup(out, "<span>%s</span>",
		       text_time(run->duration_ns).text);
	fputs("</p>\n", out);
	if (run->profile_only) {
		fputs("<h1><b class='profile'>PROFILE</b>\n"
		      "<span>Only a saved run has a verdict</span></h1>\n",
		      out);
		print_rates(capture_start(&capture, run));
		markup_captured(out, "aside", &capture);
	} else {
		write_verdict(page);
	}
	fputs("</header>\n", out);
}

static void write_finding(const struct printer *page, const struct site *site,
			  bool open)
{
	const struct sample *sum = &site->sum;
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	struct capture capture;
	FILE *out = page->out;

	print_site_brief(capture_start(&capture, page->run), site);
	text = capture_end(&capture);
	lines = g_strsplit(g_strstrip(text), "\n", -1);
	fprintf(out, "<details class='finding'%s>", open ? " open=''" : "");
	markup(out,
	       "<summary><span class='kind'>%s</span><b>%s</b></summary>\n",
	       event_names[site->event], lines[0]);
	for (char **line = lines + 1; *line; line++)
		markup(out, "<p class='aside'>%s</p>\n", g_strstrip(*line));
	fputs("<div class='stacks'>", out);
	markup_stack(page, "Stack", sum->stack,
		     stack_of_interest(page->run, sum->stack, site->event));
	markup_stack(page, "The thread of lower priority", sum->other_stack,
		     sum->other_stack);
	fputs("</div></details>\n", out);
}

static void write_findings(const struct printer *page, unsigned int top)
{
	const struct forbidden forbidden = run_forbidden_by_context(page->run);
	g_autoptr(GArray)
		sites = sites_new(page->run, LATE_EVENTS, BY_OWN_STACK);
	guint count = 0;

	for_each_item(const struct site, site, sites) {
		if (!sample_fails(&site->sum, site->event, &forbidden))
			continue;
		if (!count)
			fputs("<h2 id='findings'>Findings</h2><article class='list'>\n",
			      page->out);
		if (count++ < top)
			write_finding(page, site, count == 1);
	}
	if (count > top)
		markup(page->out,
		       "<p class='aside'>and %s more; --top 0 lists all</p>\n",
		       text_count(count - top).text);
	fputs(count ? "</article>\n" : "", page->out);
}

/* An event that was not asked for is drawn only if it is a profile or has findings. */
static bool is_worth_drawing(const struct request *request, enum event event)
{
	const struct run *run = request->run;
	const struct forbidden forbidden = run_forbidden_by_context(run);

	for_each_process(process, run)
		for_each_item(const struct sample, sample,
			      process->samples[event])
			if (request->event_chosen || run->profile_only ||
			    event == EVENT_CPU ||
			    (sample->stack &&
			     sample_fails(sample, event, &forbidden)))
				return true;
	return false;
}

static void write_flame_graph(struct request request, FILE *out)
{
	while (!is_worth_drawing(&request, request.event))
		if (request.event_chosen || ++request.event == NR_EVENTS)
			return;
	markup(out,
	       "<h2 id='flame'>Flame graph of %ss</h2><article class='flame'>\n",
	       event_nouns[request.event]);
	format_svg(&request, out);
	fputs("</article>\n", out);
}

/* In text, a heading is not indented, and a blank line comes before it. */
static void write_rest(const struct printer *page)
{
	g_auto(GStrv) lines = lines_of(page->run, summary_print_rest);

	if (!*lines)
		return;
	fputs("<h2 id='notes'>Notes</h2><article class='notes'>\n", page->out);
	for (char **line = lines; *line; line++) {
		if (**line == ' ')
			markup(page->out, "<p>%s</p>\n", g_strstrip(*line));
		else if (**line)
			markup(page->out, "<h4>%s</h4>\n",
			       g_strchomp(g_strdelimit(*line, ":", ' ')));
	}
	fputs("</article>\n", page->out);
}

/* The page is read elsewhere, so it says which time zone it was written in. */
static void write_footer(const struct printer *page)
{
	fputs("<footer class='aside'>Written by markctl " MARKCTL_VERSION ".",
	      page->out);
	for_each_loop(loop, page->run) {
		if (!loop->kept->len)
			continue;
		markup(page->out, " Times of day are in %s.",
		       wall_zone(g_array_index(loop->kept, struct cycle, 0)
					 .wall_ns)
			       .text);
		break;
	}
	fputs("</footer>\n", page->out);
}

void format_html(const struct request *request, FILE *out)
{
	const struct run *run = request->run;
	const struct printer page = { out, run, false };

	markup(out,
	       "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/>\n"
	       "<meta name='viewport' content='width=device-width,initial-scale=1'/>\n"
	       "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none';\n"
	       "style-src 'unsafe-inline'; script-src 'unsafe-inline'\"/>\n"
	       "<title>%s \u00b7 markpool</title>\n",
	       run_title(run));
	fprintf(out, "<style>\n%s</style></head><body><main>\n", page_style);
	write_header(&page);
	if (run_overruns(run))
		fputs("<h2 id='overruns'>Missed deadlines</h2>\n", out);
	page_overruns(&page);
	if (!run->profile_only)
		write_findings(&page, request->top);
	if (run->loops->len)
		fputs("<h2 id='loops'>Loops</h2>\n", out);
	page_loops(&page);
	write_flame_graph(*request, out);
	if (!run->profile_only)
		write_rest(&page);
	write_footer(&page);
	fprintf(out, "</main><script>\n%s</script></body></html>\n",
		page_script);
}
