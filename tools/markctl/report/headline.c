// SPDX-License-Identifier: MIT
/* The summary's first lines: the verdict, and what was checked, where and how. */
#include <signal.h>

#include "judge/verdict.h"
#include "report/section.h"
#include "report/spans.h"

#define THREADS_SHOWN 3

/* The clock by which threads are timed may be this coarse. */
#define TICK_NS 10000000

/* The EVENT_BIT()s of the kinds that were checked outside scopes. */
static unsigned int covered_events(const struct run *run)
{
	unsigned int events = run_forbidden(run);
	bool counted = run->forbid;

	for_each_process(process, run)
		counted &= !process->module;
	/* Without the module, faults are counted if they are asked for by name. */
	for_each_process(process, run)
		if (process->sealed && !process->module &&
		    !(counted && process->roles->len))
			events &= ~EVENT_BIT(EVENT_FAULT);
	return events;
}

/* Prints "heap calls and locks", or "allocation or lock" if @allocation is given. */
static void print_kinds(unsigned int events, const char *allocation, FILE *out)
{
	for (enum event event = 0; event < NR_EVENTS; event++) {
		if (!(events & EVENT_BIT(event)))
			continue;
		events &= ~EVENT_BIT(event);
		fputs(allocation && event == EVENT_ALLOC ? allocation :
							   event_nouns[event],
		      out);
		fputs(allocation ? "" : "s", out);
		if (events & (events - 1))
			fputs(", ", out);
		else if (events)
			fputs(allocation ? " or " : " and ", out);
	}
}

static bool has_checked_threads(const struct run *run)
{
	for_each_process(process, run)
		for_each_item(const struct thread, role, process->roles)
			if (role->checks)
				return true;
	return false;
}

static bool has_deadline(const struct run *run)
{
	for_each_loop(loop, run)
		if (loop->deadline_ns)
			return true;
	return false;
}

/* Says what a clean run is free of, and where. It claims only what was checked. */
static void print_clean(const struct summary *summary)
{
	const struct run *run = summary->run;
	const char *allocation = g_strcmp0(run->late, "reuse") ? "allocation" :
								 "heap growth";
	bool scopes = run_calls(run);
	FILE *out = summary->out;

	if (has_deadline(run))
		fputs("no missed deadline, and ", out);
	if (scopes) {
		fputs("no ", out);
		print_kinds(summary->forbidden.events[CONTEXT_SCOPE],
			    allocation, out);
		fputs(" in scopes", out);
	}
	if (!scopes || has_checked_threads(run)) {
		fputs(scopes ? ", and no " : "no ", out);
		print_kinds(covered_events(run), allocation, out);
		fputs(run->attached ? " while attached" : " after the seal",
		      out);
		if (run->thread ||
		    add_up(summary, PHASE_OTHER_THREAD, false).kinds ||
		    g_str_has_prefix(run->seal ?: "", "realtime"))
			fputs(" on the checked threads", out);
	}
	if (add_up(summary, PHASE_ALLOWED, false).events &
	    run_forbidden_anywhere(run))
		fputs(", but for those allowed", out);
}

void print_conditions(const struct run *run, FILE *out)
{
	if (run->pin)
		fputs(", when run with markctl's --pin", out);
	if (run->relaxed)
		fprintf(out,
			"; --late %s took the place of its own seal's policy",
			run->late);
}

static int compare_lengths(const void *a, const void *b)
{
	const struct thread *left = a, *right = b;

	return compare(right->priority, left->priority) ?:
		       compare(right->checked_ns, left->checked_ns);
}

static void print_checks(const struct thread *role, FILE *out)
{
	if (!role->tid)
		fprintf(out, "%s x ", text_count(role->checks).text);
	print_thread(out, role->tid, role);
	fprintf(out, " for %s%s", role->checked_ns < TICK_NS ? "under " : "",
		text_time(MAX(role->checked_ns, TICK_NS)).text);
}

static void print_threads(const struct run *run, FILE *out)
{
	g_autoptr(GArray)
		roles = g_array_new(false, false, sizeof(struct thread));
	uint64_t threads = 0, processes = 0;

	for_each_process(process, run) {
		g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
		guint before = roles->len;

		for_each_item(const struct thread, role, process->roles) {
			if (!role->checks || !process->sealed)
				continue;
			g_array_append_vals(roles, role, 1);
			/* A thread has a role for each name and policy. */
			if (role->tid)
				threads += g_hash_table_add(
					ids, GUINT_TO_POINTER(role->tid));
			else
				threads += role->checks;
		}
		processes += roles->len > before;
	}
	if (!threads)
		return;
	fputs("markctl: checked ", out);
	print_kinds(covered_events(run), NULL, out);
	fprintf(out, " on %s", text_amount(threads, "thread").text);
	if (processes > 1)
		fprintf(out, " of %s processes", text_count(processes).text);
	g_array_sort(roles, compare_lengths);
	for (guint at = 0; at < MIN(roles->len, THREADS_SHOWN); at++) {
		fputs(at ? ", " : ": ", out);
		print_checks(&g_array_index(roles, struct thread, at), out);
	}
	fputs(roles->len > THREADS_SHOWN ? ", ...\n" : "\n", out);
}

/* "checked 10 calls (median 2 us, longest 9 us) on 4711 "audio" (SCHED_OTHER)" */
static void print_calls(const struct run *run, FILE *out)
{
	uint64_t calls = run_calls(run);
	unsigned int shown = 0;

	if (!calls)
		return;
	fprintf(out, "markctl: checked %s", text_amount(calls, "call").text);
	if (run->longest_call_ns)
		fprintf(out, " (median %s, longest %s)",
			text_time(run->median_call_ns).text,
			text_time(run->longest_call_ns).text);
	for_each_process(process, run) {
		for_each_item(const struct thread, role, process->roles) {
			if (!role->calls || shown++ >= THREADS_SHOWN)
				continue;
			fputs(shown > 1 ? ", " : " on ", out);
			print_thread(out, role->tid, role);
		}
	}
	fputs(shown > THREADS_SHOWN ? ", ...\n" : "\n", out);
}

/* "timed 900 cycles of 4711 "servo" (SCHED_FIFO 80) against 1,000 us" */
static void print_cycles(const struct run *run, FILE *out)
{
	guint count = run->loops->len;

	for (guint i = 0; i < MIN(count, THREADS_SHOWN); i++) {
		const struct loop *loop = run->loops->pdata[i];

		fprintf(out, "%s%s %s ", i ? ", " : "markctl: timed ",
			text_amount(loop->cycles, cycle_noun(loop)).text,
			loop->scope ? "on" : "of");
		print_task(out, &loop->task, true);
		if (loop->deadline_ns)
			fprintf(out, " against %s",
				exact_time(loop->deadline_ns).text);
	}
	if (count)
		fputs(count > THREADS_SHOWN ? ", ...\n" : "\n", out);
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

static void print_late(const struct summary *summary)
{
	struct totals late = add_up(summary, PHASE_CHECKED, true);
	uint64_t missed = run_overruns(summary->run);

	if (missed)
		fputs(text_amount(missed, "missed deadline").text,
		      summary->out);
	if (!late.kinds)
		return;
	if (missed)
		fputs(late.kinds > 1 ? ", " : " and ", summary->out);
	print_totals(summary, &late);
	fputs(where_late(summary), summary->out);
}

static void print_verdict(const struct summary *summary)
{
	const struct printer *printer = &summary->printer;
	const GPtrArray *refusals = summary->run->notes[NOTE_REFUSAL];
	FILE *out = summary->out;

	fputs("markctl: ", out);
	switch (run_verdict(summary->run)) {
	case VERDICT_LATE:
		print_styled(printer, STYLE_BAD, "LATE: ");
		print_late(summary);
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
		for (guint i = 1; i < MIN(refusals->len, SUMMARY_NOTES_SHOWN);
		     i++)
			fprintf(out, "\n  %s",
				(const char *)refusals->pdata[i]);
		if (refusals->len > SUMMARY_NOTES_SHOWN)
			fprintf(out, "\n  and %u more",
				refusals->len - SUMMARY_NOTES_SHOWN);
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

void print_headline(const struct summary *summary)
{
	print_verdict(summary);
	print_threads(summary->run, summary->out);
	print_calls(summary->run, summary->out);
	print_cycles(summary->run, summary->out);
	print_ending(summary);
}
