// SPDX-License-Identifier: MIT
/* JUnit XML: a test that fails for each finding, or else one that passes. */
#include "report/findings.h"
#include "report/format.h"
#include "report/page.h"
#include "report/summary.h"
#include "symbols/frame.h"
#include "text.h"

static void start_case(FILE *out, const char *program, const char *name)
{
	markup(out, "<testcase classname=\"%s\" name=\"%s\" time=\"0\"",
	       program ? text_basename(program) : "markctl", name);
}

static void write_finding(const struct request *request,
			  const struct finding *finding, FILE *out)
{
	const char *element = finding->is_error ? "error" : "failure";
	const struct frame *frame = source_tree_frame(
		request->source, request->run, finding->stack);

	start_case(out, finding->program, finding->name);
	if (frame && frame->file) {
		g_autofree char *path =
			source_tree_file(request->source, frame);

		markup(out, " file=\"%s\" line=\"%u\"", path ?: frame->file,
		       frame->line);
	}
	markup(out, ">\n<%s type=\"%s\" message=\"%s\">%s</%s>\n</testcase>\n",
	       element, finding->rule, finding->message, finding->detail,
	       element);
}

void format_junit(const struct request *request, FILE *out)
{
	const struct run *run = request->run;
	const struct process *first = run_first_process(run);
	g_autoptr(GArray) findings = findings_new(run);
	g_autofree char *totals = NULL;
	g_autofree char *summary = NULL;
	struct capture capture;
	guint errors = 0;

	for_each_item(const struct finding, finding, findings)
		errors += finding->is_error;
	totals = g_strdup_printf(
		"tests=\"%u\" failures=\"%u\" errors=\"%u\" time=\"%.3f\"",
		MAX(findings->len, 1), findings->len - errors, errors,
		(double)run->duration_ns / 1e9);
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<testsuites name=\"markctl\" %s>\n",
		totals);
	markup(out, "<testsuite name=\"%s\"", run_title(run));
	fprintf(out, " %s skipped=\"0\">\n", totals);
	for_each_item(const struct finding, finding, findings)
		write_finding(request, finding, out);
	if (!findings->len) {
		start_case(out, first->program, "no finding");
		fputs("/>\n", out);
	}
	capture_start(&capture, run);
	summary_print_verdict(run, capture.printer.out);
	summary_print_rest(run, capture.printer.out);
	summary = capture_end(&capture);
	markup(out, "<system-out>%s</system-out>\n", summary);
	fputs("</testsuite>\n</testsuites>\n", out);
}
