// SPDX-License-Identifier: MIT
/* What a person needs to know of a run, the verdict first. */
#include "report/summary.h"

#include <mark/units.h>
#include <math.h>
#include <signal.h>

#include "report/covered.h"
#include "report/cycles.h"
#include "report/histogram.h"
#include "text.h"
#include "judge/verdict.h"
#include "report/words.h"

#define SITES_IN_DETAIL 5
#define SITES_SHOWN 20
#define ASIDES_SHOWN 3
#define LINES_SHOWN SUMMARY_NOTES_SHOWN
#define FUNCTIONS_SHOWN 5

struct summary {
	struct printer printer;
	const struct run *run;
	FILE *out;
	GArray *sites;
	struct forbidden forbidden;
	unsigned int
		anywhere; /* the kinds that are forbidden in some context */
	/* The heading of the part in hand, until it has something under it. */
	const char *heading;
};

/* How many there were of each thing that can come late. */
struct totals {
	uint64_t counts[NR_EVENTS][2]; /* frees are second, and counted apart */
	unsigned int events; /* the EVENT_BIT()s of those that there were */
	unsigned int kinds; /* how many of those are not 0 */
	const struct site *worst;
};

static void start_line(struct summary *summary)
{
	if (summary->heading)
		fprintf(summary->out, "\n%s:\n", summary->heading);
	summary->heading = NULL;
	fputs("  ", summary->out);
}

static void print_rest(struct summary *summary, guint count, guint shown)
{
	if (count > shown)
		fprintf(summary->out, "  and %s more\n",
			text_count(count - shown).text);
}

static bool is_finding(const struct summary *summary, const struct site *site)
{
	return sample_fails(&site->sum, site->event, &summary->forbidden);
}

/* A sleep that fails nothing has a line of its own, and is in no total. */
static bool is_aside(const struct summary *summary, const struct site *site)
{
	return site->event == EVENT_HELD ||
	       (site->event == EVENT_BLOCK && !is_finding(summary, site) &&
		(site->sum.phase == PHASE_CHECKED ||
		 site->sum.phase >= PHASE_CYCLE ||
		 site->sum.context == CONTEXT_ORDINARY));
}

/* The findings, or else all that is in @phase and is no finding. */
static struct totals add_up(const struct summary *summary, enum phase phase,
			    bool findings)
{
	unsigned int dropped = findings ? summary->anywhere :
					  ~summary->anywhere & LATE_EVENTS;
	struct totals totals = {};

	for_each_item(const struct site, site, summary->sites) {
		if (site->sum.phase != phase || is_aside(summary, site) ||
		    is_finding(summary, site) != findings)
			continue;
		totals.counts[site->event][site->sum.action == ACTION_FREE] +=
			site->sum.count;
		if (!totals.worst && site->sum.stack)
			totals.worst = site;
	}
	for (enum event event = 0; event < NR_EVENTS; event++) {
		uint64_t *counts = totals.counts[event];

		if (phase == PHASE_CHECKED && dropped & EVENT_BIT(event))
			counts[0] += run_dropped(summary->run, event);
		totals.kinds += (counts[0] > 0) + (counts[1] > 0);
		totals.events |= counts[0] || counts[1] ? EVENT_BIT(event) : 0;
	}
	return totals;
}

/* "2 allocations, 2 frees and 1 page fault" */
static void print_totals(const struct summary *summary,
			 const struct totals *totals)
{
	unsigned int left = totals->kinds;

	for (int at = 0; at < 2 * NR_EVENTS; at++) {
		if (!totals->counts[at / 2][at % 2])
			continue;
		print_amount(&summary->printer, totals->counts[at / 2][at % 2],
			     at / 2, at % 2 ? ACTION_FREE : ACTION_DEFAULT);
		if (--left)
			fputs(left > 1 ? ", " : " and ", summary->out);
	}
}

/* Claims no more than was checked. */
static void print_clean(const struct summary *summary)
{
	print_absent(summary->run,
		     add_up(summary, PHASE_OTHER_THREAD, false).kinds,
		     summary->out);
	if (add_up(summary, PHASE_ALLOWED, false).events & summary->anywhere)
		fputs(", but for those allowed", summary->out);
}

/* " after the seal", or " in scopes" if that is where all the findings are. */
static const char *where_late(const struct summary *summary)
{
	bool inside = false, outside = false;

	for_each_item(const struct site, site, summary->sites) {
		inside |= is_finding(summary, site) &&
			  site->sum.context == CONTEXT_SCOPE;
		outside |= is_finding(summary, site) &&
			   site->sum.context != CONTEXT_SCOPE;
	}
	if (!inside)
		return summary->run->attached ? " while attached" :
						" after the seal";
	return outside ? " in scopes and after the seal" : " in scopes";
}

static void print_verdict(const struct summary *summary, enum verdict verdict)
{
	const struct printer *printer = &summary->printer;
	const GPtrArray *refusals = summary->run->notes[NOTE_REFUSAL];
	struct totals late = add_up(summary, PHASE_CHECKED, true);
	FILE *out = summary->out;

	fputs("markctl: ", out);
	switch (verdict) {
	case VERDICT_LATE:
		print_styled(printer, STYLE_BAD, "LATE: ");
		print_missed(summary->run, late.kinds, out);
		print_totals(summary, &late);
		fputs(late.kinds ? where_late(summary) : "", out);
		print_conditions(summary->run, out);
		break;
	case VERDICT_CLEAN:
		print_styled(printer, STYLE_GOOD, "CLEAN: ");
		print_clean(summary);
		print_conditions(summary->run, out);
		break;
	case VERDICT_NOT_CHECKED:
		print_styled(printer, STYLE_BAD, "NOT CHECKED: ");
		fputs(refusals->pdata[0], out);
		for (guint i = 1; i < MIN(refusals->len, LINES_SHOWN); i++)
			fprintf(out, "\n  %s",
				(const char *)refusals->pdata[i]);
		if (refusals->len > LINES_SHOWN)
			fprintf(out, "\n  and %u more",
				refusals->len - LINES_SHOWN);
		break;
	default:
		print_styled(printer, STYLE_WARY, "NOT SEALED: ");
		fputs("nothing was checked; --seal says when to start", out);
	}
	fputc('\n', out);
}

static void print_ending(const struct summary *summary)
{
	const struct run *run = summary->run;

	if (run->stopped &&
	    (run->signal == SIGTERM || run->exit_code == 128 + SIGTERM))
		return;
	if (run->signal)
		fprintf(summary->out,
			"markctl: the command was ended by signal %u (%s) after %s\n",
			run->signal, strsignal((int)run->signal),
			text_time(run->duration_ns).text);
	else if (run->exit_code)
		fprintf(summary->out,
			"markctl: the command failed with status %u after %s\n",
			run->exit_code, text_time(run->duration_ns).text);
}

static void print_late(struct summary *summary)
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
		print_site_line(&summary->printer, site);
		print_callee(&summary->printer, site);
		fputc('\n', out);
	}
	if (count > SITES_SHOWN)
		fprintf(out,
			"  and %s more; 'markctl show --event' lists all of a run saved with -o\n",
			text_count(count - SITES_SHOWN).text);
}

static void print_dropped(const struct summary *summary, enum event event)
{
	uint64_t dropped = run_dropped(summary->run, event);

	if (!dropped)
		return;
	fputs("\n  dropped, as the record was full: ", summary->out);
	print_amount(&summary->printer, dropped, event, ACTION_DEFAULT);
	fputc('\n', summary->out);
}

/* Lists the worst sites of an event that fails no run. */
static void print_asides(struct summary *summary, const struct process *process,
			 enum event event, const char *lead)
{
	guint count = 0;

	for_each_item(const struct site, site, summary->sites) {
		if (site->event != event || !is_aside(summary, site) ||
		    (site->sum.phase != PHASE_CHECKED &&
		     site->sum.phase < PHASE_CYCLE) ||
		    (process && site->process != process) ||
		    count++ >= ASIDES_SHOWN)
			continue;
		start_line(summary);
		fputs(lead, summary->out);
		print_site_line(&summary->printer, site);
		print_callee(&summary->printer, site);
		fputc('\n', summary->out);
	}
	print_rest(summary, count, ASIDES_SHOWN);
}

static void print_full_heap(struct summary *summary,
			    const struct process *process)
{
	FILE *out = summary->out;

	summary->heading = "The heap was full";
	start_line(summary);
	print_process(&summary->printer, process);
	fprintf(out, " had %s request%s refused\n",
		text_count(process->full_count).text,
		text_plural(process->full_count));
	fprintf(out, "  the first: %s",
		mark_format_size(process->full_request_bytes).text);
	if (process->full_stack) {
		fputs(", by ", out);
		print_place(&summary->printer, process->full_stack);
	}
	fprintf(out, "\n  free then: %s in all, largest block %s\n",
		mark_format_size(process->full_free_bytes).text,
		mark_format_size(process->full_largest_bytes).text);
	print_asides(summary, process, EVENT_HELD, "held by ");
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

	for (guint i = 0; i < MIN(notes->len, LINES_SHOWN); i++) {
		start_line(summary);
		fprintf(summary->out, "%s\n", (const char *)notes->pdata[i]);
	}
	print_rest(summary, notes->len, LINES_SHOWN);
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

static void print_process_memory(struct summary *summary,
				 const struct process *process)
{
	FILE *out = summary->out;

	start_line(summary);
	print_process(&summary->printer, process);
	if (process->heap_bytes || !only_watched(summary->run))
		fprintf(out, ": heap peak %s",
			mark_format_size(process->peak_bytes).text);
	else
		fputs(": its own allocator", out);
	if (process->bounded)
		fprintf(out, " of %s",
			mark_format_size(process->heap_bytes).text);
	if (process->sealed_ns)
		fprintf(out, ", sealed at %s",
			text_time(process->sealed_ns).text);
	else if (!process->sealed &&
		 run_verdict(summary->run) != VERDICT_UNSEALED)
		fputs(", never sealed", out);
	if (process->pinned_bytes)
		fprintf(out, ", %s pinned",
			mark_format_size(process->pinned_bytes).text);
	if (process->stack_pinned_bytes)
		fprintf(out, " (stacks: %s of %s)",
			mark_format_size(process->stack_pinned_bytes).text,
			mark_format_size(process->stack_bytes).text);
	fputc('\n', out);
	if (!process->full_count)
		print_asides(summary, process, EVENT_HELD,
			     "held at the end by ");
}

static int compare_interest(const void *a, const void *b)
{
	const struct process *left = *(const struct process *const *)a;
	const struct process *right = *(const struct process *const *)b;

	return compare(right->sealed, left->sealed) ?:
		       compare(right->peak_bytes, left->peak_bytes);
}

/* As one word, so that it can be pasted: "1.5M". */
static void print_size_option(FILE *out, uint64_t bytes)
{
	struct mark_size_text size = mark_format_size(bytes);
	char *unit;
	double number = g_ascii_strtod(size.text, &unit);

	fprintf(out, "--heap %g%c", number < 10 ? number : ceil(number),
		unit[1]);
}

static void print_memory(struct summary *summary)
{
	g_autoptr(GPtrArray) processes = g_ptr_array_new();
	uint64_t suggested = 0;
	bool filled = false;

	for_each_process(process, summary->run) {
		g_ptr_array_add(processes, process);
		suggested = MAX(suggested, process->suggested_bytes);
		filled |= process->full_count > 0;
	}
	g_ptr_array_sort(processes, compare_interest);
	summary->heading = "Memory";
	for (guint i = 0; i < MIN(processes->len, LINES_SHOWN); i++)
		print_process_memory(summary, processes->pdata[i]);
	print_rest(summary, processes->len, LINES_SHOWN);
	if (only_watched(summary->run) && !suggested && processes->len)
		fputs("  markctl only watched; a run with --pin measures a size for --heap\n",
		      summary->out);
	if (!suggested)
		return;
	fputs(filled ? "  try " : "  this run fits in ", summary->out);
	print_size_option(summary->out, suggested);
	fputs(filled ? ", or run with no limit to measure the need\n" : "\n",
	      summary->out);
}

enum section {
	SECTION_VERDICT = 1,
	SECTION_FINDINGS = 2, /* with the loops */
	SECTION_REST = 4,
};

static void print_rest_of_summary(struct summary *summary)
{
	guint full = 0;

	for_each_process(process, summary->run)
		if (process->full_count && full++ < ASIDES_SHOWN)
			print_full_heap(summary, process);
	print_harmless(summary);
	print_unchecked(summary);
	if (!summary->run->attached)
		print_memory(summary);
	summary->heading = "Remarks";
	print_notes(summary, NOTE_REMARK);
}

static void print_sections(const struct run *run, FILE *out,
			   unsigned int sections)
{
	g_autoptr(GArray) sites = sites_new(run, SITE_EVENTS, BY_OWN_STACK);
	struct summary summary = { printer_for(run, out),
				   run,
				   out,
				   sites,
				   run_forbidden_by_context(run),
				   run_forbidden_anywhere(run),
				   NULL };

	if (sections & SECTION_VERDICT) {
		print_verdict(&summary, run_verdict(run));
		print_covered(run, out);
		print_ending(&summary);
	}
	if (sections & SECTION_FINDINGS) {
		print_overruns(&summary.printer);
		print_late(&summary);
	}
	if (!(sections & SECTION_REST))
		return;
	for (enum event event = 0; event < NR_EVENTS; event++)
		if (summary.anywhere & EVENT_BIT(event))
			print_dropped(&summary, event);
	print_pinning_advice(run, out);
	if (sections & SECTION_FINDINGS)
		print_loops(&summary.printer);
	print_rest_of_summary(&summary);
}

void summary_print_verdict(const struct run *run, FILE *out)
{
	print_sections(run, out, SECTION_VERDICT);
}

void summary_print_rest(const struct run *run, FILE *out)
{
	print_sections(run, out, SECTION_REST);
}

void summary_print_checks(const struct run *run, FILE *out)
{
	print_sections(run, out,
		       SECTION_VERDICT | SECTION_FINDINGS | SECTION_REST);
}

void summary_print(const struct run *run, FILE *out)
{
	struct printer printer = printer_for(run, out);
	struct view *view;

	summary_print_checks(run, out);
	if (!run_has_event(run, EVENT_CPU))
		return;
	fputs("\nProfile:\n", out);
	print_rates(&printer);
	view = view_new(run, EVENT_CPU);
	histogram_print(view, out, FUNCTIONS_SHOWN, 0);
	view_free(view);
}
