// SPDX-License-Identifier: MIT
/* What a person needs to know of a run, the verdict first. */
#include "report/summary.h"

#include "report/cycles.h"
#include "report/histogram.h"
#include "report/section.h"

#define SITES_IN_DETAIL 5
#define SITES_SHOWN 20
#define FUNCTIONS_SHOWN 5

static void print_findings(const struct summary *summary)
{
	FILE *out = summary->out;
	guint count = 0;

	for_each_item(const struct site, site, summary->sites) {
		if (!is_finding(summary, site) || count++ >= SITES_SHOWN)
			continue;
		if (count == 1 && run_overruns(summary->run))
			fputs("\nOther findings:\n", out);
		if (count <= SITES_IN_DETAIL + 1)
			fputc('\n', out);
		if (count <= SITES_IN_DETAIL) {
			print_site_brief(&summary->printer, site);
			continue;
		}
		fputs("  ", out);
		print_site_short(&summary->printer, site);
		fputc('\n', out);
	}
	print_more(out, count, SITES_SHOWN,
		   "; 'markctl show --event' lists all of a run saved with -o");
}

static void print_harmless(struct summary *summary)
{
	static const char *const leads[NR_PHASES] = {
		[PHASE_CHECKED] = "not forbidden",
		[PHASE_WARM_UP] = "in warm-up",
		[PHASE_SHUTDOWN] = "in shutdown",
		[PHASE_OTHER_THREAD] = "on other threads",
		[PHASE_ALLOWED] = "hidden by --allow",
		[PHASE_FIRST_CALL] = "in a scope's first call",
		[PHASE_CYCLE] = "for the loop's own waits",
		[PHASE_INHERITING] = "for locks that inherit priority",
	};
	uint64_t unwatched = 0;

	summary->heading = "Did not fail the run";
	for (enum phase phase = 0; phase < NR_PHASES; phase++) {
		struct totals totals = add_up(summary, phase, false);

		if (!totals.kinds)
			continue;
		start_line(summary);
		fprintf(summary->out, "%s: ", leads[phase]);
		print_totals(summary, &totals);
		if (totals.worst) {
			fputs(", most at ", summary->out);
			print_place(&summary->printer, totals.worst->sum.stack);
		}
		fputc('\n', summary->out);
	}
	for_each_process(process, summary->run)
		unwatched += process->unwatched_faults;
	if (unwatched) {
		start_line(summary);
		fputs("only counted: ", summary->out);
		print_amount(&summary->printer, unwatched, EVENT_FAULT,
			     ACTION_DEFAULT);
		fputc('\n', summary->out);
	}
	print_asides(summary, NULL, EVENT_BLOCK, "blocked at ");
}

static void print_notes(struct summary *summary, enum note_kind kind)
{
	const GPtrArray *notes = summary->run->notes[kind];

	for (guint i = 0; i < MIN(notes->len, SUMMARY_NOTES_SHOWN); i++) {
		start_line(summary);
		fprintf(summary->out, "%s\n", (const char *)notes->pdata[i]);
	}
	print_more(summary->out, notes->len, SUMMARY_NOTES_SHOWN, "");
}

static void print_unchecked(struct summary *summary)
{
	const struct run *run = summary->run;

	summary->heading = "Not checked";
	print_notes(summary, NOTE_UNCHECKED);
	if (run->skipped) {
		start_line(summary);
		fprintf(summary->out, "%s process%s that --match left out\n",
			text_count(run->skipped).text,
			run->skipped > 1 ? "es" : "");
	}
}

/* With @loops false, it leaves those to a format that shows them itself. */
static void print_rest(struct summary *summary, bool loops)
{
	const struct run *run = summary->run;

	for (enum event event = 0; event < NR_EVENTS; event++) {
		if (!run_dropped_findings(run, event))
			continue;
		fputs("\n  ", summary->out);
		print_dropped_findings(&summary->printer, event);
		fputc('\n', summary->out);
	}
	print_pinning_advice(run, summary->out);
	if (loops)
		print_loops(&summary->printer);
	print_full_heaps(summary);
	print_harmless(summary);
	print_unchecked(summary);
	if (!run->attached)
		print_memory(summary);
	summary->heading = "Remarks";
	print_notes(summary, NOTE_REMARK);
}

static struct summary summary_for(const struct run *run, FILE *out)
{
	return (struct summary){
		.printer = printer_for(run, out),
		.run = run,
		.out = out,
		.sites = sites_new(run, SITE_EVENTS, BY_OWN_STACK),
		.forbidden = run_forbidden_by_context(run),
	};
}

void summary_print_verdict(const struct run *run, FILE *out)
{
	struct summary summary = summary_for(run, out);

	print_headline(&summary);
	g_array_unref(summary.sites);
}

void summary_print_rest(const struct run *run, FILE *out)
{
	struct summary summary = summary_for(run, out);

	print_rest(&summary, false);
	g_array_unref(summary.sites);
}

void summary_print_checks(const struct run *run, FILE *out)
{
	struct summary summary = summary_for(run, out);

	print_headline(&summary);
	print_overruns(&summary.printer);
	print_findings(&summary);
	print_rest(&summary, true);
	g_array_unref(summary.sites);
}

void summary_print(const struct run *run, FILE *out)
{
	struct printer printer = printer_for(run, out);

	summary_print_checks(run, out);
	if (!run_has_event(run, EVENT_CPU))
		return;
	fputs("\nProfile:\n", out);
	print_rates(&printer);
	histogram_print(run, out, FUNCTIONS_SHOWN, 0);
}
