// SPDX-License-Identifier: MIT
/* markctl show: a saved run, a profile or a live process, in some format. */
#include <mark/base.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "judge/allow.h"
#include "judge/narrow.h"
#include "judge/verdict.h"
#include "live/client.h"
#include "report/format.h"
#include "report/summary.h"
#include "source/profile.h"
#include "saved/saved.h"
#include "source/sysfs.h"

#define MAX_FILE_BYTES ((size_t)2 << 30)

/* What a format shows when --event does not say. */
enum subject {
	SUBJECT_EVENT, /* the first event that was recorded */
	SUBJECT_SUMMARY, /* the whole of a saved run, but one event of a profile */
	SUBJECT_CYCLES, /* those that were kept, and nothing else */
	SUBJECT_ALL, /* whatever there is; it says what was recorded */
	SUBJECT_FINDINGS, /* all that fails the run, of every kind */
};

/* The first format is the default. */
static const struct format {
	const char *name;
	void (*write)(const struct request *request, FILE *out);
	enum subject subject;
	bool binary;
} formats[] = {
	{ "text", format_text, .subject = SUBJECT_SUMMARY },
	{ "json", format_json, .subject = SUBJECT_ALL },
	{ "folded", format_folded, .subject = SUBJECT_EVENT },
	{ "pprof", format_pprof, .subject = SUBJECT_EVENT, .binary = true },
	{ "svg", format_svg, .subject = SUBJECT_EVENT },
	{ "trace", format_trace, .subject = SUBJECT_CYCLES },
	{ "html", format_html, .subject = SUBJECT_SUMMARY },
	{ "junit", format_junit, .subject = SUBJECT_FINDINGS },
	{ "sarif", format_sarif, .subject = SUBJECT_FINDINGS },
	{ "allow", format_allow, .subject = SUBJECT_FINDINGS },
};

static char *format_option;
static char *event_option;
static char **thread_options;
static char **allow_options;
static char *source_option;
static int top_option = 20;

static const GOptionEntry options[] = {
	{ "format", 0, 0, G_OPTION_ARG_FILENAME, &format_option,
	  "text (the default), json, folded, pprof, svg, trace, html, junit, sarif or allow",
	  "FORMAT" },
	{ "event", 0, 0, G_OPTION_ARG_FILENAME, &event_option,
	  "cpu, alloc, fault, block, held, lock, syscall or cycle", "EVENT" },
	{ "top", 0, 0, G_OPTION_ARG_INT, &top_option,
	  "In text, list N functions or sites (20); 0 for all", "N" },
	{ "thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &thread_options,
	  "Show only threads with such a name", "GLOB" },
	{ "allow", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &allow_options,
	  "Judge again with this allow file, and exit as the run then would",
	  "FILE" },
	{ "source-root", 0, 0, G_OPTION_ARG_FILENAME, &source_option,
	  "In junit and sarif, paths start here (the top of the Git checkout)",
	  "DIR" },
	{},
};

static bool recognise(const GString *head)
{
	return saved_recognise(head) || profile_recognise(head);
}

static bool load_file(struct symbols *symbols, const char *path, GError **error)
{
	g_autoptr(GString)
		file = input_read(path, MAX_FILE_BYTES, recognise, error);

	if (!file)
		return false;
	if (!file->len)
		return fail(error, "%s is empty", path);
	if (!recognise(file))
		return fail(error,
			    "%s is neither a saved run nor a markpool profile",
			    path);
	if (saved_recognise(file) ?
		    saved_read(symbols_run(symbols), file, error) :
		    profile_read_file(symbols, file, error))
		return true;
	g_prefix_error(error, "%s: ", path);
	return false;
}

static bool load_process(struct symbols *symbols, uint32_t pid, GError **error)
{
	struct run *run = symbols_run(symbols);
	struct process *process = run_add_process(run, pid);
	uint64_t id, alive;

	run->profile_only = true;
	if (!sysfs_find(pid, &id, error) ||
	    !sysfs_number(id, "alive", &alive, error) ||
	    !sysfs_read_state(run, process, id, error))
		return false;
	/* The pid may be another process's by now. */
	if (!alive)
		run_note(run, NOTE_REMARK,
			 "%s (%u) has ended; this is its last profile",
			 process->name, pid);
	return sysfs_read_profile(symbols, process, id, error);
}

static struct run *load(const char *source)
{
	GError *error = NULL;
	uint32_t pid;
	bool is_pid = parse_pid(source, &pid) &&
		      !g_file_test(source, G_FILE_TEST_IS_REGULAR);
	struct run *run = is_pid ? live_run(pid, &error) : NULL;
	struct symbols *symbols;

	if (error)
		quit("%s", error->message);
	if (run)
		return run;
	run = run_new();
	symbols = symbols_new(run, NULL);
	if (!(is_pid ? load_process(symbols, pid, &error) :
		       load_file(symbols, source, &error)))
		quit("%s", error->message);
	symbols_free(symbols);
	return run;
}

/*
 * Returns why @event was not recorded, or NULL if it was. An empty report must mean
 * that nothing happened, and not that nothing was watched.
 */
static const char *why_unrecorded(const struct run *run, enum event event)
{
	bool sealed = false, watched = false;

	if (run_has_event(run, event))
		return NULL;
	if (event == EVENT_CPU)
		return "use 'markctl run --profile', or link libmark-profile";
	if (event == EVENT_HELD)
		return "use 'markctl run --holders'";
	if (event == EVENT_ALLOC && run->profile_only)
		return "save a run with 'markctl run -o FILE'";
	for_each_process(process, run) {
		sealed |= process->sealed;
		watched |= process->sealed && process->module;
	}
	if (!sealed)
		return "no process was sealed";
	if (event == EVENT_ALLOC ||
	    run_forbidden_anywhere(run) & EVENT_BIT(event) & REALTIME_EVENTS)
		return NULL;
	if (event == EVENT_LOCK || event == EVENT_SYSCALL)
		return "name that kind in 'markctl run --forbid'";
	return watched ? NULL : "that needs the module";
}

static enum event first_event(const struct run *run)
{
	for (enum event event = 0; event < NR_EVENTS; event++)
		if (run_has_event(run, event))
			return event;
	if (!run->profile_only)
		return EVENT_ALLOC;
	return why_unrecorded(run, EVENT_FAULT) ? EVENT_CPU : EVENT_FAULT;
}

static void require_record(const struct request *request,
			   const struct format *format, const char *source)
{
	const struct run *run = request->run;
	const char *why = why_unrecorded(run, request->event);

	if (format->subject == SUBJECT_ALL ||
	    format->subject == SUBJECT_FINDINGS)
		return;
	if (request->cycles || format->subject == SUBJECT_CYCLES) {
		if (!run->loops->len)
			quit("%s has no record of cycles: use 'markctl run --deadline'",
			     source);
	} else if (why && (format->subject == SUBJECT_EVENT ||
			   request->event_chosen || run->profile_only)) {
		quit("%s has no record of %ss: %s", source,
		     event_nouns[request->event], why);
	}
}

static const struct format *choose_format(void)
{
	const char *names[G_N_ELEMENTS(formats) + 1] = {};

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		names[i] = formats[i].name;
	return &formats[parse_choice("--format", format_option ?: names[0],
				     names)];
}

static void choose_event(struct request *request, const struct format *format)
{
	const char *names[NR_EVENTS + 2] = { [NR_EVENTS] = "cycle" };
	int choice;

	if (!event_option)
		return;
	if (format->subject == SUBJECT_FINDINGS)
		quit("--format %s has every kind of finding: leave out --event",
		     format->name);
	memcpy(names, event_names, NR_EVENTS * sizeof(names[0]));
	choice = parse_choice("--event", event_option, names);
	request->cycles = choice == NR_EVENTS;
	request->event_chosen = !request->cycles;
	if (request->event_chosen)
		request->event = choice;
	if (request->cycles && format->subject == SUBJECT_EVENT)
		quit("--format %s cannot show cycles: use text, json, trace or html",
		     format->name);
	if (!request->cycles && format->subject == SUBJECT_CYCLES)
		quit("--format %s shows only cycles: leave out --event",
		     format->name);
}

/* A new baseline takes the place of the one that the run was given. */
static void reopen_findings(struct run *run)
{
	for_each_process(process, run)
		for (enum event event = 0; event < NR_EVENTS; event++)
			for_each_item(struct sample, sample,
				      process->samples[event])
				if (sample->phase == PHASE_ALLOWED)
					sample->phase = PHASE_CHECKED;
}

static void apply_allow_files(struct run *run)
{
	struct allow_list *list = allow_new();
	GError *error = NULL;

	for (char **path = allow_options; path && *path; path++)
		if (!allow_read(list, *path, &error))
			quit("--allow: %s", error->message);
	allow_apply(list, run);
	allow_apply_sites(list, run, true);
	allow_free(list);
}

static void require_check(const struct run *run, const char *source)
{
	enum verdict verdict = run_verdict(run);

	if (verdict == VERDICT_NOT_CHECKED)
		quit("%s gives no baseline, as it was not checked: %s", source,
		     (const char *)run->notes[NOTE_REFUSAL]->pdata[0]);
	if (verdict != VERDICT_CLEAN && verdict != VERDICT_LATE)
		quit("%s gives no baseline, as nothing in it was checked",
		     source);
}

static void judge(struct run *run, const struct format *format,
		  const char *source)
{
	GError *error = NULL;

	if (format->write == format_allow)
		reopen_findings(run);
	if (thread_options &&
	    !narrow_to_threads(run, (const char *const *)thread_options,
			       &error))
		quit("%s: %s", source, error->message);
	apply_allow_files(run);
	verdict_settle(run);
	if (format->write == format_allow)
		require_check(run, source);
}

static int judged_status(const struct run *run)
{
	return run_verdict(run) == VERDICT_UNSEALED ? MARK_EXIT_REFUSED :
						      run_exit_status(run);
}

/* Prints the remarks from index @first on, unless the summary will show them. */
static void print_remarks(const struct request *request,
			  const struct format *format, guint first)
{
	const struct run *run = request->run;
	const GPtrArray *remarks = run->notes[NOTE_REMARK];

	if (format->write == format_text && !request->event_chosen &&
	    !request->cycles && !run->profile_only &&
	    remarks->len <= SUMMARY_NOTES_SHOWN)
		return;
	for (guint i = first; i < remarks->len; i++)
		fprintf(stderr, "markctl: %s\n",
			(const char *)remarks->pdata[i]);
}

static int show_main(int count, char **operands)
{
	const struct format *format = choose_format();
	struct request request = { .top = top_option ?: INT_MAX };
	struct source_tree source;
	struct run *run;
	guint old_remarks;
	int status = 0;

	choose_event(&request, format);
	if (top_option < 0)
		quit("--top: %d is negative", top_option);
	if (count != 1)
		quit("show takes one FILE or PID; see 'markctl show --help'");
	if (format->binary && isatty(STDOUT_FILENO))
		quit("%s's format is binary: redirect it to a file",
		     format->name);

	run = load(operands[0]);
	request.run = run;
	if (!request.event_chosen)
		request.event = first_event(run);
	require_record(&request, format, operands[0]);
	/* A saved run's own remarks are in its summary, so they are not printed. */
	old_remarks = run->profile_only ? 0 : run->notes[NOTE_REMARK]->len;
	judge(run, format, operands[0]);
	if (!run->loops->len &&
	    (request.cycles || format->subject == SUBJECT_CYCLES) &&
	    thread_options)
		quit("%s has no record of cycles on such a thread",
		     operands[0]);
	print_remarks(&request, format, old_remarks);
	source = source_tree_at(source_option);
	request.source = &source;
	format->write(&request, stdout);
	if (allow_options && format->write != format_allow &&
	    !run->profile_only)
		status = judged_status(run);
	source_tree_clear(&source);
	run_free(run);
	return status;
}

const struct command show_command = {
	.name = "show",
	.operands = "FILE|PID",
	.purpose = "Report on a saved run, a profile or a running process",
	.options = options,
	.main = show_main,
};
