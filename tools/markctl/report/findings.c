// SPDX-License-Identifier: MIT
/* All that keeps a run from passing, as one list. */
#include "report/findings.h"

#include "judge/signature.h"
#include "judge/verdict.h"
#include "report/cycles.h"
#include "report/explain.h"
#include "report/spans.h"
#include "symbols/frame.h"

static const char *program_of(const struct run *run, uint32_t pid)
{
	const struct process *process = pid ? run_find_process(run, pid) :
					      run_first_process(run);

	return process ? process->program : NULL;
}

/* Takes the strings over. The message defaults to the name, and the detail to that. */
static void add(GArray *findings, struct finding finding)
{
	finding.message = finding.message ?: g_strdup(finding.name);
	finding.detail = finding.detail ?: g_strdup(finding.message);
	g_array_append_val(findings, finding);
}

static void add_error(GArray *findings, const struct run *run, const char *rule,
		      char *text)
{
	add(findings, (struct finding){ rule, true, text,
					.program = program_of(run, 0) });
}

static void add_unchecked(GArray *findings, const struct run *run,
			  const char *why)
{
	add_error(findings, run, RULE_NOT_CHECKED,
		  g_strconcat("not checked: ", why, NULL));
}

static void add_errors(GArray *findings, const struct run *run)
{
	enum verdict verdict = run_verdict(run);

	for_each_note(note, run, NOTE_REFUSAL)
		add_unchecked(findings, run, note);
	if (verdict == VERDICT_LATE)
		for_each_note(note, run, NOTE_DOUBT)
			add_unchecked(findings, run, note);
	if (verdict == VERDICT_NONE)
		add_unchecked(findings, run, "a profile has no verdict");
	if (verdict == VERDICT_UNSEALED)
		add_unchecked(findings, run, "no process was sealed");
	if (!run->stopped && (run->signal || run->exit_code))
		add_error(findings, run, RULE_COMMAND,
			  g_strdup_printf("the command %s %u",
					  run->signal ? "was ended by signal" :
							"failed with status",
					  run->signal ?: run->exit_code));
}

static void print_missed_by(FILE *out, const struct loop *loop, uint64_t count)
{
	print_task(out, &loop->task, false);
	fprintf(out, " missed its deadline of %s in %s of %s",
		exact_time(loop->deadline_ns).text, text_count(count).text,
		text_amount(loop->cycles, cycle_noun(loop)).text);
}

/* @cycle is the worst of @count overruns, or NULL if none of them was kept. */
static void add_overruns(GArray *findings, const struct run *run,
			 const struct loop *loop, const struct cycle *cycle,
			 uint64_t count)
{
	const struct span *chief = cycle ? chief_part(cycle) : NULL;
	struct finding finding = {
		.rule = RULE_DEADLINE,
		.name = g_strdup_printf(
			"deadline of \"%s\"%s%s", loop->task.name ?: "?",
			cycle ? ": " : "", cycle ? cycle_title(cycle) : ""),
		.program = program_of(run, loop->pid),
		.stack = chief && chief->stack ? chief->stack : loop->stack,
		.other_stack = chief ? chief->other_stack : TREE_ROOT,
	};
	struct capture capture;
	const struct printer *printer = capture_start(&capture, run);

	print_missed_by(printer->out, loop, count);
	if (cycle) {
		fputs(". ", printer->out);
		print_explanation(printer, cycle);
	}
	finding.message = capture_end(&capture);
	printer = capture_start(&capture, run);
	print_missed_by(printer->out, loop, count);
	fputc('\n', printer->out);
	if (cycle)
		print_cycle(printer, loop, cycle, false);
	finding.detail = capture_end(&capture);
	add(findings, finding);
}

static void add_loop(GArray *findings, const struct run *run,
		     const struct loop *loop)
{
	uint64_t rest = loop->overruns;

	for_each_item(const struct cycle, cycle, loop->kept) {
		if (!cycle->overruns || !loop->overruns)
			continue;
		add_overruns(findings, run, loop, cycle, cycle->overruns);
		rest -= MIN(rest, cycle->overruns);
	}
	if (rest)
		add_overruns(findings, run, loop, NULL, rest);
}

static void add_site(GArray *findings, struct signer *signer,
		     const struct site *site)
{
	const struct run *run = signer->run;
	struct signature signature =
		signature_of(signer, site->event, &site->sum);
	struct finding finding = {
		.rule = event_names[site->event],
		.name = signature_text(&signature),
		.program = site->process->program,
		.stack = stack_of_interest(run, site->sum.stack, site->event),
		.other_stack = site->sum.other_stack,
	};
	struct capture capture;

	print_site_short(capture_start(&capture, run), site);
	finding.message = capture_end(&capture);
	print_site_brief(capture_start(&capture, run), site);
	finding.detail = capture_end(&capture);
	add(findings, finding);
}

static void add_dropped(GArray *findings, const struct run *run,
			enum event event)
{
	struct capture capture;

	print_dropped_findings(capture_start(&capture, run), event);
	add(findings, (struct finding){ .rule = event_names[event],
					.name = g_strconcat(event_names[event],
							    ": dropped", NULL),
					.message = capture_end(&capture),
					.program = program_of(run, 0) });
}

/* CI servers merge tests that have the same name, so repeats get a number. */
static void number_repeats(GArray *findings)
{
	g_autoptr(GHashTable)
		counts = g_hash_table_new(g_str_hash, g_str_equal);

	for_each_item(struct finding, finding, findings) {
		g_autofree char *old = NULL;
		guint count = GPOINTER_TO_UINT(
			g_hash_table_lookup(counts, finding->name));

		/* The table keeps the first finding's name as its key. */
		g_hash_table_insert(counts, finding->name,
				    GUINT_TO_POINTER(count + 1));
		if (!count)
			continue;
		old = finding->name;
		finding->name = g_strdup_printf("%s #%u", old, count + 1);
	}
}

static void finding_clear(struct finding *finding)
{
	g_free(finding->name);
	g_free(finding->message);
	g_free(finding->detail);
}

GArray *findings_new(const struct run *run)
{
	GArray *findings = g_array_new(false, false, sizeof(struct finding));
	g_autoptr(GArray) sites = sites_new(run, LATE_EVENTS, BY_OWN_STACK);
	const struct forbidden forbidden = run_forbidden_by_context(run);
	struct signer signer = signer_for(run);

	g_array_set_clear_func(findings, (GDestroyNotify)finding_clear);
	add_errors(findings, run);
	for_each_loop(loop, run)
		add_loop(findings, run, loop);
	for_each_item(const struct site, site, sites)
		if (sample_fails(&site->sum, site->event, &forbidden))
			add_site(findings, &signer, site);
	for (enum event event = 0; event < NR_EVENTS; event++)
		if (run_dropped_findings(run, event))
			add_dropped(findings, run, event);
	number_repeats(findings);
	signer_clear(&signer);
	return findings;
}
