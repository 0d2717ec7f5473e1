// SPDX-License-Identifier: MIT
/* The part of the verdict that says what was checked, where and on what terms. */
#include "report/covered.h"

#include "report/spans.h"
#include "text.h"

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

/* "heap calls and locks"; or with a name for @allocation, "allocation or lock" */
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

void print_missed(const struct run *run, unsigned int others, FILE *out)
{
	uint64_t missed = run_overruns(run);

	if (missed)
		fprintf(out, "%s missed deadline%s%s", text_count(missed).text,
			text_plural(missed),
			others > 1 ? ", " :
			others	   ? " and " :
				     "");
}

void print_absent(const struct run *run, bool others, FILE *out)
{
	const char *allocation = g_strcmp0(run->late, "reuse") ? "allocation" :
								 "heap growth";

	if (has_deadline(run))
		fputs("no missed deadline, and ", out);
	if (run_calls(run)) {
		fputs("no ", out);
		print_kinds(run_forbidden_by_context(run).events[CONTEXT_SCOPE],
			    allocation, out);
		fputs(" in scopes", out);
		if (!has_checked_threads(run))
			return;
		fputs(", and ", out);
	}
	fputs("no ", out);
	print_kinds(covered_events(run), allocation, out);
	fputs(run->attached ? " while attached" : " after the seal", out);
	if (run->thread || others ||
	    (run->seal && g_str_has_prefix(run->seal, "realtime")))
		fputs(" on the checked threads", out);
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
	fprintf(out, " on %s thread%s", text_count(threads).text,
		text_plural(threads));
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
	fprintf(out, "markctl: checked %s call%s", text_count(calls).text,
		text_plural(calls));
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

		fprintf(out, "%s%s %s%s %s ", i ? ", " : "markctl: timed ",
			text_count(loop->cycles).text, cycle_noun(loop),
			text_plural(loop->cycles), loop->scope ? "on" : "of");
		print_task(out, &loop->task, true);
		if (loop->deadline_ns)
			fprintf(out, " against %s",
				exact_time(loop->deadline_ns).text);
	}
	if (count)
		fputs(count > THREADS_SHOWN ? ", ...\n" : "\n", out);
}

void print_covered(const struct run *run, FILE *out)
{
	print_threads(run, out);
	print_calls(run, out);
	print_cycles(run, out);
}

static bool would_pinning_help(const struct process *process)
{
	for_each_item(const struct sample, fault, process->samples[EVENT_FAULT])
		if (fault->phase == PHASE_CHECKED &&
		    g_strcmp0(fault->mapping, MAPPING_POPULATED))
			return true;
	return false;
}

void print_pinning_advice(const struct run *run, FILE *out)
{
	if (!only_watched(run) ||
	    !(run_forbidden(run) & EVENT_BIT(EVENT_FAULT)))
		return;
	for_each_process(process, run) {
		if (!process->own_seal && would_pinning_help(process)) {
			fprintf(out,
				"\n  Nothing was pinned. What is mapped before the seal stops\n"
				"  faulting if the program calls mark_seal(), or runs %s.\n",
				run->attached ? "under 'markctl exec --pin'" :
						"with --pin");
			return;
		}
	}
}
