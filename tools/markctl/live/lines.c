// SPDX-License-Identifier: MIT
/* A run's findings, each as one line. */
#include "live/lines.h"

#include "report/explain.h"
#include "report/json.h"
#include "report/spans.h"
#include "saved/fields.h"
#include "symbols/frame.h"

struct maker {
	const struct run *run;
	struct seen *known;
	GArray *lines;
};

/* Hashes the program's own source lines, by which the summary tells sites apart. */
static uint64_t hash_stack(uint64_t hash, const struct run *run, uint32_t stack)
{
	for (stack = stack ? stack_own_part(run, stack) : 0; stack;
	     stack = run_caller(run, stack)) {
		const struct frame *frame = run_frame(run, stack);

		hash = hash_text(hash_text(hash, frame->object), frame->file);
		hash = hash_number(hash_text(hash, frame->function),
				   frame->file ? frame->line : frame->offset);
	}
	return hash;
}

static uint64_t site_key(const struct run *run, const struct site *site)
{
	const struct sample *sum = &site->sum;
	uint64_t key = site->event << 16 | sum->action << 8 | sum->context;

	key = hash_text(hash_text(key, sum->call), sum->mapping);
	return hash_stack(hash_text(key, site->callee), run, sum->stack);
}

/* The key tells causes apart in the same way as cycles/keeper.c does. */
static uint64_t overrun_key(const struct run *run, const struct loop *loop,
			    const struct span *lead)
{
	uint64_t key = hash_text(NR_EVENTS << 16, loop->task.name);

	key = hash_stack(key, run, loop->stack);
	if (!lead)
		return key;
	key = hash_text(hash_number(key, lead->cause), lead->other.name);
	key = hash_text(key, lead->what);
	if (lead->cause == CAUSE_LOCK || lead->cause == CAUSE_BLOCKED ||
	    lead->cause == CAUSE_FAULTS)
		key = hash_stack(key, run, lead->stack);
	return key;
}

static void add(const struct maker *maker, uint64_t key,
		struct capture *capture, json_t *details)
{
	const struct line line = { key, capture_end(capture), details };

	g_array_append_vals(maker->lines, &line, 1);
}

static json_t *who_json(uint32_t pid, uint32_t tid, const char *thread)
{
	return json_pack("{s:i, s:i, s:s?}", "pid", (int)pid, "tid", (int)tid,
			 "thread", thread);
}

static void print_callers_inline(const struct printer *printer, uint32_t stack)
{
	g_autofree char *callers = NULL;
	struct capture capture;

	print_callers(capture_start(&capture, printer->run), 0, stack);
	callers = g_strchomp(capture_end(&capture));
	if (*callers)
		fprintf(printer->out, "; from %s", callers + strlen("from  "));
}

static void add_site(const struct maker *maker, const struct site *site)
{
	const struct sample *first =
		site->threads->len ?
			&g_array_index(site->threads, struct sample, 0) :
			&site->sum;
	const struct thread *thread = sample_thread(site->process, first);
	uint64_t key = site_key(maker->run, site);
	const struct printer *printer;
	struct capture capture;
	json_t *details;

	if (seen_has(maker->known, key))
		return;
	printer = capture_start(&capture, maker->run);
	print_site_short(printer, site);
	fputs("; ", printer->out);
	if (thread || first->tid) {
		fputs("thread ", printer->out);
		print_thread(printer->out, first->tid, thread);
		fputs(" of ", printer->out);
	}
	print_process(printer, site->process);
	print_callers_inline(printer, site->sum.stack);
	if (site->sum.other_role)
		print_at(printer, "; also taken", site->sum.other_stack);
	details = json_of_site(maker->run, site);
	/* These members index tables that only the JSON of a whole run has. */
	json_object_del(details, "roles");
	json_object_del(json_object_get(details, "other"), "role");
	json_object_update_new(details, who_json(site->process->pid, first->tid,
						 thread ? thread->name : NULL));
	add(maker, key, &capture, details);
}

static void add_overrun(const struct maker *maker, const struct loop *loop,
			const struct cycle *cycle)
{
	const struct span *lead =
		cycle->lead < cycle->parts->len ?
			&g_array_index(cycle->parts, struct span, cycle->lead) :
			NULL;
	uint64_t key = overrun_key(maker->run, loop, lead);
	const struct printer *printer;
	struct capture capture;
	json_t *details;

	if (seen_has(maker->known, key))
		return;
	printer = capture_start(&capture, maker->run);
	fputs("thread ", printer->out);
	print_task(printer->out, &loop->task, true);
	fprintf(printer->out, " missed its deadline of %s: a %s",
		exact_time(loop->deadline_ns).text, cycle_noun(loop));
	print_at(printer, "", loop->stack);
	fprintf(printer->out, " took %s%s. ",
		cycle->unfinished ? "at least " : "",
		exact_time(cycle->length_ns).text);
	print_explanation(printer, cycle);
	details = json_pack("{s:s, s:o, s:o, s:o, s:o, s:s?}", "event", "cycle",
			    "count", json_from_number(cycle->overruns),
			    "deadline_ns", json_from_number(loop->deadline_ns),
			    "length_ns", json_from_number(cycle->length_ns),
			    "wall_ns", json_from_number(cycle->wall_ns),
			    "cause", lead ? cause_names[lead->cause] : NULL);
	json_object_update_new(details, who_json(loop->pid, loop->task.tid,
						 loop->task.name));
	json_object_update_new(details, json_of_stack(maker->run, loop->stack));
	add(maker, key, &capture, details);
}

static void add_dropped(const struct maker *maker, enum event event)
{
	uint64_t count = run_dropped(maker->run, event);
	uint64_t key = hash_text(event, "dropped");
	const struct printer *printer;
	struct capture capture;

	if (!count || seen_has(maker->known, key))
		return;
	printer = capture_start(&capture, maker->run);
	print_amount(printer, count, event, ACTION_DEFAULT);
	fputs(" at sites for which the record has no room", printer->out);
	add(maker, key, &capture,
	    json_pack("{s:s, s:o, s:b}", "event", event_names[event], "count",
		      json_from_number(count), "dropped", true));
}

static void line_clear(struct line *line)
{
	g_free(line->text);
	json_decref(line->details);
}

GArray *lines_new(const struct run *run, struct seen *known)
{
	const struct maker maker = {
		run, known, g_array_new(false, false, sizeof(struct line))
	};
	g_autoptr(GArray) sites = sites_new(run, LATE_EVENTS, BY_OWN_STACK);
	const struct forbidden forbidden = run_forbidden_by_context(run);

	g_array_set_clear_func(maker.lines, (GDestroyNotify)line_clear);
	for_each_loop(loop, run)
		for_each_item(const struct cycle, cycle, loop->kept)
			if (cycle->overruns && loop->overruns)
				add_overrun(&maker, loop, cycle);
	for_each_item(const struct site, site, sites)
		if (sample_fails(&site->sum, site->event, &forbidden))
			add_site(&maker, site);
	for (enum event event = 0; event < NR_EVENTS; event++)
		if (run_forbidden_anywhere(run) & EVENT_BIT(event))
			add_dropped(&maker, event);
	return maker.lines;
}
