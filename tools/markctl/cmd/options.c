// SPDX-License-Identifier: MIT
/* The options of `markctl run`. */
#include "cmd/options.h"

#include <errno.h>
#include <linux/markpool_profile.h>
#include <mark/units.h>
#include <unistd.h>

#include "cli.h"
#include "core/settings.h"
#include "kernel/device.h"
#include "output.h"

#define DEFAULT_HZ 1000
#define THREAD_NAME_MAX 15

static struct run_options options;
static char **threads, **matches, **allow_files;
static char *hz;
static gboolean profile, holders;

#define TEXT(name, letter, place, help, what)                             \
	{                                                                 \
		name, letter, 0, G_OPTION_ARG_FILENAME, place, help, what \
	}
#define TEXTS(name, place, help, what)                                     \
	{                                                                  \
		name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, place, help, what \
	}
#define SWITCH(name, place, help)                                \
	{                                                        \
		name, 0, 0, G_OPTION_ARG_NONE, place, help, NULL \
	}

const GOptionEntry run_option_entries[] = {
	TEXT("heap", 0, &options.heap,
	     "Give each process a pool of this size, not one that grows",
	     "SIZE"),
	TEXT("seal", 0, &options.seal,
	     "Check from: main, a time such as 2s, manual, realtime[:GRACE]",
	     "WHEN"),
	TEXT("late", 0, &options.late,
	     "What a late allocation does: report, fail, abort, reuse",
	     "POLICY"),
	TEXTS("thread", &threads, "Blame only threads with such a name",
	      "GLOB"),
	TEXTS("match", &matches, "Check only programs with such a name",
	      "PROGRAM"),
	TEXTS("allow", &allow_files,
	      "Accept what the functions and libraries in FILE do", "FILE"),
	SWITCH("holders", &holders, "Track who holds the pool's memory"),
	SWITCH("profile", &profile, "Sample where the CPU time goes"),
	TEXT("hz", 0, &hz, "The same, N times a second and not 1000", "N"),
	TEXT("output", 'o', &options.output, "Save the run for 'markctl show'",
	     "FILE"),
	G_OPTION_ENTRY_NULL
};

static const char *join_patterns(const char *option, char **patterns)
{
	char *joined;

	if (!patterns)
		return NULL;
	for (char **at = patterns; *at; at++)
		if (!**at || strchr(*at, '\n'))
			quit("%s: '%s' is no name", option, *at);
	joined = g_strjoinv("\n", patterns);
	if (strlen(joined) >= RUN_PATTERNS_MAX)
		quit("%s: the patterns may have %d bytes in all", option,
		     RUN_PATTERNS_MAX - 1);
	return joined;
}

static void check_selection(void)
{
	for (char **at = threads; at && *at; at++)
		if (strcspn(*at, "*?[\\") > THREAD_NAME_MAX)
			quit("--thread: Linux keeps %d bytes of a thread's name: try '%.*s'",
			     THREAD_NAME_MAX, THREAD_NAME_MAX, *at);
	options.threads = join_patterns("--thread", threads);
	options.match = join_patterns("--match", matches);
	if (options.seal && run_parse_when(options.seal, &options.when))
		quit("--seal: %s", mark_last_error());
}

static void check_heap(void)
{
	size_t bytes;

	if (!options.heap)
		return;
	if (mark_parse_size(options.heap, &bytes))
		quit("--heap: %s", mark_last_error());
	if (!bytes)
		quit("--heap: a pool needs a size; leave the option out for one that grows");
}

static void check_policy(void)
{
	static const char *const words[] = { "fail", "report", "abort", "reuse",
					     NULL };
	enum mark_late policy = MARK_LATE_FAIL;

	if (options.late)
		policy += parse_choice("--late", options.late, words);
	else
		policy = mark_setting_late() ?: MARK_LATE_REPORT;
	options.late = words[policy - MARK_LATE_FAIL];
	if (policy == MARK_LATE_REUSE && !options.heap &&
	    !mark_setting_size(0, "MARK_HEAP") &&
	    (threads || options.when.kind == WHEN_REALTIME))
		quit("--late reuse freezes the pool for all threads: to check some, give --heap");
}

static void check_profile(void)
{
	guint64 rate = profile ? DEFAULT_HZ : 0;

	if (hz && !g_ascii_string_to_unsigned(g_strstrip(hz), 10, 1,
					      MARKPOOL_MAX_HZ, &rate, NULL))
		quit("--hz: '%s' is not a whole number from 1 to %d", hz,
		     MARKPOOL_MAX_HZ);
	options.hz = rate;
}

/* Each process would find the same, and say it less well. */
static void check_device(void)
{
	int fd = mark_device_open();

	if (fd >= 0)
		close(fd);
	else if (fd != -ENODEV)
		quit("%s", mark_last_error());
	else if (options.hz)
		quit("a profile needs the module, but %s", mark_last_error());
}

static void check_files(void)
{
	g_autoptr(GError) error = NULL;

	options.allow = allow_new();
	for (char **at = allow_files; at && *at; at++)
		if (!allow_read(options.allow, *at, &error))
			quit("%s", error->message);
	if (options.output && !output_check(options.output, &error))
		quit("%s", error->message);
}

const struct run_options *run_options_check(void)
{
	options.holders = holders;
	check_selection();
	check_heap();
	check_policy();
	check_profile();
	check_files();
	check_device();
	return &options;
}
