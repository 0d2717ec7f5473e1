// SPDX-License-Identifier: MIT
/* markctl show: a saved run, a profile or a live process, in some format. */
#include <unistd.h>

#include "cmd/commands.h"
#include "report/format.h"
#include "source/profile.h"
#include "saved/saved.h"
#include "source/sysfs.h"

#define MAX_FILE_BYTES ((size_t)2 << 30)

enum format {
	TEXT,
	JSON,
	FOLDED,
	PPROF,
	SVG,
	NR_FORMATS
};

static const char *const format_names[NR_FORMATS + 1] = {
	[TEXT] = "text",   [JSON] = "json", [FOLDED] = "folded",
	[PPROF] = "pprof", [SVG] = "svg",
};

static void (*const formatters[NR_FORMATS])(const struct request *request,
					    FILE *out) = {
	[TEXT] = format_text,	[JSON] = format_json, [FOLDED] = format_folded,
	[PPROF] = format_pprof, [SVG] = format_svg,
};

static char *format_option;
static char *event_option;
static int top_option = 20;

static const GOptionEntry options[] = {
	{ "format", 0, 0, G_OPTION_ARG_FILENAME, &format_option,
	  "text (the default), json, folded, pprof or svg", "FORMAT" },
	{ "event", 0, 0, G_OPTION_ARG_FILENAME, &event_option,
	  "cpu, alloc, fault, block or held", "EVENT" },
	{ "top", 0, 0, G_OPTION_ARG_INT, &top_option,
	  "In text, list N functions or sites (20); 0 for all", "N" },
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
	struct run *run = run_new();
	struct symbols *symbols = symbols_new(run, NULL);
	GError *error = NULL;
	uint32_t pid;
	bool is_pid = parse_pid(source, &pid) &&
		      !g_file_test(source, G_FILE_TEST_IS_REGULAR);

	if (!(is_pid ? load_process(symbols, pid, &error) :
		       load_file(symbols, source, &error)))
		quit("%s", error->message);
	symbols_free(symbols);
	return run;
}

/* An empty report must mean that nothing happened, not that nobody looked. */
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

/* JSON and the summary say for themselves what was recorded. */
static void require_event(const struct request *request, enum format format,
			  const char *source)
{
	const char *why = why_unrecorded(request->run, request->event);
	bool summary = format == TEXT && !request->event_chosen &&
		       !request->run->profile_only;

	if (why && format != JSON && !summary)
		quit("%s has no record of %ss: %s", source,
		     event_nouns[request->event], why);
}

static int show_main(int count, char **operands)
{
	enum format format =
		format_option ?
			parse_choice("--format", format_option, format_names) :
			TEXT;
	struct request request = { .event_chosen = event_option,
				   .top = top_option ?: INT_MAX };
	struct run *run;

	if (event_option)
		request.event =
			parse_choice("--event", event_option, event_names);
	if (top_option < 0)
		quit("--top: %d is negative", top_option);
	if (count != 1)
		quit("show takes one FILE or PID; see 'markctl show --help'");
	if (format == PPROF && isatty(STDOUT_FILENO))
		quit("pprof's format is binary: redirect it to a file");

	run = load(operands[0]);
	request.run = run;
	if (!event_option)
		request.event = first_event(run);
	require_event(&request, format, operands[0]);
	/* A saved run's remarks are old news, and are in its summary. */
	for (guint i = 0; run->profile_only && i < run->notes[NOTE_REMARK]->len;
	     i++)
		fprintf(stderr, "markctl: %s\n",
			(const char *)run->notes[NOTE_REMARK]->pdata[i]);
	formatters[format](&request, stdout);
	run_free(run);
	return 0;
}

const struct command show_command = {
	.name = "show",
	.operands = "FILE|PID",
	.purpose = "Report on a saved run, a profile or a running process",
	.options = options,
	.main = show_main,
};
