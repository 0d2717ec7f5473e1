// SPDX-License-Identifier: MIT
/* Narrows a run that is over to some of its threads. */
#include "judge/narrow.h"

#include <fnmatch.h>

#include "cli.h"
#include "judge/verdict.h"
#include "text.h"

#define NAMES_SHOWN 8

struct narrower {
	struct run *run;
	const char *const *globs;
	struct forbidden forbidden;
	GHashTable *names; /* of every thread */
	GHashTable *checked; /* the names of those that were checked */
	GHashTable *chosen; /* the names that a glob matches */
	uint64_t left_out; /* findings */
};

static void add_name(struct narrower *narrower, const char *name, bool checked)
{
	if (name)
		g_hash_table_add(narrower->names, (char *)name);
	if (name && checked)
		g_hash_table_add(narrower->checked, (char *)name);
}

static void collect_names(struct narrower *narrower)
{
	const struct run *run = narrower->run;
	/* Version 1 marks a thread as checked only if it had a late event. */
	bool all = !run->forbid && !run->thread &&
		   !g_str_has_prefix(run->seal ?: "", "realtime");

	for_each_process(process, run) {
		for_each_item(const struct thread, thread, process->threads)
			add_name(narrower, thread->name,
				 process->sealed && !process->roles->len &&
					 (thread->checked || all));
		for_each_item(const struct thread, role, process->roles)
			add_name(narrower, role->name,
				 process->sealed &&
					 (role->checks || role->calls));
	}
	for_each_loop(loop, run)
		add_name(narrower, loop->task.name, loop->deadline_ns);
}

static bool fail_unmatched(const struct narrower *narrower, const char *glob,
			   GError **error)
{
	g_autoptr(GList) names = g_list_sort(
		g_hash_table_get_keys(narrower->names), (GCompareFunc)strcmp);
	g_autoptr(GString) list = g_string_new(NULL);
	const GList *at = names;

	for (int shown = 0; at && shown < NAMES_SHOWN; at = at->next, shown++)
		g_string_append_printf(list, "%s\"%s\"", shown ? ", " : "",
				       (const char *)at->data);
	return fail(error, "no thread matched --thread %s; the run has %s%s",
		    glob, names ? list->str : "none with a name",
		    at ? " and more" : "");
}

static bool choose(struct narrower *narrower, const char *glob, GError **error)
{
	enum verdict verdict = run_verdict(narrower->run);
	g_autofree char *safe = text_make_safe(glob);
	bool found = false, checked = false;
	GHashTableIter each;
	char *name;

	g_hash_table_iter_init(&each, narrower->names);
	while (g_hash_table_iter_next(&each, (void **)&name, NULL)) {
		/* A name's \xNN would be an escape to fnmatch(). */
		if (fnmatch(safe, name, 0) && !g_str_equal(safe, name))
			continue;
		found = true;
		checked |= g_hash_table_contains(narrower->checked, name);
		g_hash_table_add(narrower->chosen, name);
	}
	if (!found)
		return fail_unmatched(narrower, glob, error);
	if (!checked && verdict != VERDICT_NONE && verdict != VERDICT_UNSEALED)
		run_note(narrower->run, NOTE_DOUBT,
			 "--thread %s: no such thread was checked", glob);
	return true;
}

static bool is_chosen(const struct narrower *narrower, const char *name)
{
	return name && g_hash_table_contains(narrower->chosen, name);
}

static void narrow_samples(struct narrower *narrower, struct process *process,
			   enum event event)
{
	GArray *samples = process->samples[event];
	guint kept = 0;

	for_each_item(const struct sample, sample, samples) {
		const struct thread *thread = sample_thread(process, sample);
		const char *name = thread ? thread->name : NULL;
		bool fails = sample_fails(sample, event, &narrower->forbidden);

		if (is_chosen(narrower, name) || (fails && !name))
			g_array_index(samples, struct sample, kept++) = *sample;
		else if (fails)
			narrower->left_out += sample->count;
	}
	g_array_set_size(samples, kept);
}

/* The profile's time and drops are known only for the whole process. */
static void share_profile(struct process *process, uint64_t before)
{
	double share = (double)process_count(process, EVENT_CPU) /
		       (double)MAX(before, 1);

	process->cpu_ns = (uint64_t)((double)process->cpu_ns * share);
	process->dropped[EVENT_CPU] =
		(uint64_t)((double)process->dropped[EVENT_CPU] * share);
}

/* Returns whether anything is left of @process. Samples refer to every role. */
static bool narrow_process(struct narrower *narrower, struct process *process)
{
	uint64_t profiled = process_count(process, EVENT_CPU);
	bool any = false;

	for (enum event event = 0; event < NR_EVENTS; event++)
		narrow_samples(narrower, process, event);
	share_profile(process, profiled);
	for_each_item(struct thread, thread, process->threads) {
		any |= is_chosen(narrower, thread->name);
		thread->checked &= is_chosen(narrower, thread->name);
	}
	for_each_item(struct thread, role, process->roles) {
		any |= is_chosen(narrower, role->name);
		if (is_chosen(narrower, role->name))
			continue;
		role->checks = 0;
		role->calls = 0;
	}
	return any || verdict_came_late(narrower->run, process);
}

static void narrow_loops(struct narrower *narrower)
{
	GPtrArray *loops = narrower->run->loops;

	for (guint at = loops->len; at--;) {
		const struct loop *loop = loops->pdata[at];

		if (is_chosen(narrower, loop->task.name) ||
		    (loop->overruns && !loop->task.name))
			continue;
		narrower->left_out += loop->overruns;
		g_ptr_array_remove_index(loops, at);
	}
}

static void narrow(struct narrower *narrower)
{
	struct run *run = narrower->run;
	g_autofree char *globs = g_strjoinv(",", (char **)narrower->globs);
	uint64_t calls = run_calls(run);

	for (enum event event = 0; event < NR_EVENTS; event++)
		if (run_forbidden_anywhere(run) & EVENT_BIT(event) &&
		    run_dropped(run, event))
			run_note(run, NOTE_DOUBT,
				 "the threads of dropped events are not known");
	narrow_loops(narrower);
	for (guint at = run->processes->len; at--;)
		if (!narrow_process(narrower, run->processes->pdata[at]))
			g_ptr_array_remove_index(run->processes, at);
	if (run_calls(run) != calls) {
		run->median_call_ns = 0;
		run->longest_call_ns = 0;
	}
	run->thread = run_text(run, globs);
	if (narrower->left_out)
		run_note(run, NOTE_REMARK,
			 "--thread left out %s finding%s of other threads",
			 text_count(narrower->left_out).text,
			 text_plural(narrower->left_out));
}

bool narrow_to_threads(struct run *run, const char *const *globs,
		       GError **error)
{
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) checked = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
	struct narrower narrower = {
		.run = run,
		.globs = globs,
		.forbidden = run_forbidden_by_context(run),
		.names = names,
		.checked = checked,
		.chosen = chosen,
	};

	collect_names(&narrower);
	for (; *globs; globs++)
		if (!choose(&narrower, *globs, error))
			return false;
	narrow(&narrower);
	return true;
}
