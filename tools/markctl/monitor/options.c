// SPDX-License-Identifier: MIT
/* The options of `markctl run`, `exec` and `attach`. */
#include "monitor/options.h"

#include <errno.h>
#include <mark/device.h>
#include <mark/units.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"
#include "symbols/lookup.h"

#define DEFAULT_GRACE_NS 500000000
#define DEFAULT_SHUTDOWN_NS 3000000000
#define DEFAULT_HZ 1000
#define THREAD_NAME_MAX 15

/* Enough for the code and the stack that a sound callback first touches. */
#define FIRST_CALL_FAULTS 16

#define PRELOAD_EVENTS (EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_LOCK))

static struct run_options options;
static struct run_plan *const plan = &options.plan;
static char **withins, **threads, **matches, **no_pins, **allow_files,
	**forbids, **deadlines;
static char *heap, *hz, *duration, *shutdown_time, *format;
static gboolean pin, profile, holders, follow, no_follow;
static bool attaching, has_realtime_thread;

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

/* clang-format off */
#define SHARED_OPTIONS \
	TEXTS("deadline", &deadlines, \
	      "A cycle that takes longer fails the run, and is explained", \
	      "[THREAD=]TIME"), \
	TEXT("shutdown", 0, &shutdown_time, \
	     "How long a process may take to end after a signal (3s)", "TIME"), \
	TEXTS("thread", &threads, "Blame only threads with such a name", \
	      "GLOB"), \
	TEXTS("allow", &allow_files, \
	      "Accept what the functions and libraries in FILE do", "FILE"), \
	SWITCH("profile", &profile, "Sample where the CPU time goes"), \
	TEXT("hz", 0, &hz, "The same, N times a second and not 1000", "N"), \
	SWITCH("follow", &follow, "Print each new finding when it first comes"), \
	SWITCH("no-follow", &no_follow, "Print none before the verdict"), \
	TEXT("format", 0, &format, \
	     "Print findings and the verdict as text, or as lines of json", \
	     "FORMAT"), \
	TEXT("output", 'o', &options.output, "Save the run for 'markctl show'", \
	     "FILE")
/* clang-format on */

const GOptionEntry run_option_entries[] = {
	TEXT("seal", 0, &options.seal,
	     "Check from: main, a time such as 2s, manual, realtime[:GRACE]",
	     "WHEN"),
	TEXTS("within", &withins, "Check each call of this function",
	      "[LIBRARY:]FUNCTION"),
	TEXTS("forbid", &forbids,
	      "What fails the run: alloc, fault, block, lock, syscall, all",
	      "KIND,..."),
	TEXT("for", 0, &duration,
	     "End the command with SIGTERM after this long", "TIME"),
	SWITCH("pin", &pin,
	       "Protect the program: put it on a pool, and pin it"),
	TEXTS("no-pin", &no_pins, "Leave such mappings out of the seal",
	      "GLOB"),
	TEXT("heap", 0, &heap, "Pin, with a pool of this size for each process",
	     "SIZE"),
	TEXT("late", 0, &options.late,
	     "What a late allocation does: report, fail, abort, reuse",
	     "POLICY"),
	TEXTS("match", &matches, "Check only programs with such a name",
	      "PROGRAM"),
	SWITCH("holders", &holders,
	       "Pin, and track who holds the pool's memory"),
	SHARED_OPTIONS,
	{}
};

const GOptionEntry attach_option_entries[] = {
	TEXT("seal", 0, &options.seal,
	     "Check realtime[:GRACE] threads, or all from a time such as 0s",
	     "WHEN"),
	TEXTS("forbid", &forbids, "What fails the check: fault, block, syscall",
	      "KIND,..."),
	TEXT("for", 0, &duration, "Leave after this long", "TIME"),
	SHARED_OPTIONS,
	{}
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
	if (strlen(joined) >= RUN_PATTERNS_BYTES ||
	    g_strv_length(patterns) > RUN_PATTERNS_MAX)
		quit("%s: there may be %d patterns, with %d bytes in all",
		     option, RUN_PATTERNS_MAX, RUN_PATTERNS_BYTES - 1);
	return joined;
}

static void check_thread_name(const char *option, const char *pattern)
{
	if (strcspn(pattern, "*?[\\") > THREAD_NAME_MAX)
		quit("%s: Linux keeps %d bytes of a thread's name: try '%.*s'",
		     option, THREAD_NAME_MAX, THREAD_NAME_MAX, pattern);
	/* The kernel matches the names, and its globs are plainer than libc's. */
	if (attaching && strstr(pattern, "[:"))
		quit("%s: for attach, write a class as a range, such as [0-9]",
		     option);
}

static void check_selection(void)
{
	for (char **at = threads; at && *at; at++)
		check_thread_name("--thread", *at);
	options.threads = join_patterns("--thread", threads);
	options.match = join_patterns("--match", matches);
	options.no_pin = join_patterns("--no-pin", no_pins);
	g_strlcpy(plan->threads, options.threads ?: "", sizeof(plan->threads));
}

static void check_within(void)
{
	struct lookup lookup;

	options.within = join_patterns("--within", withins);
	plan->within = withins;
	for (char **at = withins; at && *at; at++)
		if (!lookup_parse(&lookup, *at))
			quit("--within: '%s' is not [LIBRARY:]FUNCTION", *at);
#ifndef __x86_64__
	if (withins)
		quit("--within needs x86-64; here, mark the function with MARK_RT_SCOPE");
#endif
}

/* Caps the time, so that adding it to the clock cannot overflow. */
static uint64_t parse_time(const char *option, const char *text)
{
	uint64_t ns;

	if (mark_parse_time(text, &ns))
		quit("%s: %s", option, mark_last_error());
	return MIN(ns, INT64_MAX / 2);
}

static void check_seal(void)
{
	static const char *const words[] = { "main", "manual", "realtime",
					     NULL };
	const char *text = options.seal, *colon = strchrnul(text, ':');
	g_autofree char *word = g_strndup(text, colon - text);
	int index = mark_parse_word(word, words);

	if (index < 0 && strpbrk(word, "0123456789")) {
		plan->when = WHEN_TIME;
		plan->when_ns = parse_time("--seal", text);
		return;
	}
	plan->when = WHEN_MAIN + index;
	if (index < 0 || (*colon && plan->when != WHEN_REALTIME))
		quit("--seal: '%s' is not main, manual, realtime[:GRACE] or a time such as 2s",
		     text);
	plan->when_ns = *colon ? parse_time("--seal", colon + 1) :
				 DEFAULT_GRACE_NS;
}

static struct deadline parse_deadline(const char *text)
{
	const char *equals = strrchr(text, '=');
	struct deadline deadline = {
		.text = text,
		.thread = equals ? g_strstrip(g_strndup(text, equals - text)) :
				   NULL,
		.ns = parse_time("--deadline", equals ? equals + 1 : text),
	};

	if (!deadline.ns)
		quit("--deadline: a cycle needs some time to run");
	if (equals && !*deadline.thread)
		quit("--deadline: '%s' is not [THREAD=]TIME", text);
	if (equals)
		check_thread_name("--deadline", deadline.thread);
	return deadline;
}

/* A deadline asks for a check, even of a program that never seals itself. */
static void check_deadlines(void)
{
	options.deadline = join_patterns("--deadline", deadlines);
	options.deadlines = g_array_new(false, false, sizeof(struct deadline));
	for (char **at = deadlines; at && *at; at++) {
		const struct deadline deadline = parse_deadline(*at);

		g_array_append_vals(options.deadlines, &deadline, 1);
	}
	plan->timed = deadlines;
	if (deadlines && !options.seal && !withins)
		options.seal = threads ? "500ms" : "realtime";
}

static void check_times(void)
{
	if (attaching && !options.seal)
		options.seal = !threads && (deadlines || has_realtime_thread) ?
				       "realtime" :
				       "0s";
	check_deadlines();
	if (options.seal)
		check_seal();
	if (attaching && plan->when != WHEN_TIME && plan->when != WHEN_REALTIME)
		quit("--seal: for attach, give realtime[:GRACE] or a time such as 0s");
	plan->shutdown_ns = shutdown_time ?
				    parse_time("--shutdown", shutdown_time) :
				    DEFAULT_SHUTDOWN_NS;
	options.for_ns = duration ? parse_time("--for", duration) : 0;
	if (duration && !options.for_ns)
		quit("--for: the command needs some time to run");
}

/* A variable that is empty counts as unset. */
static const char *setting(const char *given, const char *variable)
{
	const char *text = g_getenv(variable);

	return given ?: text && *text ? text : NULL;
}

static void check_heap(void)
{
	const char *text = setting(heap, "MARK_HEAP");
	size_t bytes;

	if (!text || !plan->pin)
		return;
	if (mark_parse_size(text, &bytes))
		quit("%s: %s", heap ? "--heap" : "MARK_HEAP",
		     mark_last_error());
	if (!bytes && heap)
		quit("--heap: a pool needs a size; give --pin for one that grows");
	if (bytes)
		g_snprintf(plan->heap, sizeof(plan->heap), "%zu", bytes);
}

static void check_policy(void)
{
	static const char *const words[] = { "fail", "report", "abort", "reuse",
					     NULL };
	const char *text = setting(options.late, "MARK_LATE");

	if (text)
		plan->late = MARK_LATE_FAIL +
			     parse_choice(options.late ? "--late" : "MARK_LATE",
					  text, words);
	plan->holders = holders;
	plan->pin = pin || heap || holders || plan->late == MARK_LATE_REUSE;
	/* On a pool, its own seal would refuse a malloc() that works without us. */
	if (plan->pin && !plan->late)
		plan->late = MARK_LATE_REPORT;
	options.late = words[(plan->late ?: MARK_LATE_REPORT) - MARK_LATE_FAIL];
	check_heap();
	if (plan->late == MARK_LATE_REUSE && !*plan->heap &&
	    run_is_selective(plan))
		quit("--late reuse freezes the pool for all threads: to check some, give --heap");
}

static void check_profile(void)
{
	guint64 rate = profile ? DEFAULT_HZ : 0;

	if (hz && !g_ascii_string_to_unsigned(g_strstrip(hz), 10, 1,
					      MARKPOOL_MAX_HZ, &rate, NULL))
		quit("--hz: '%s' is not a whole number from 1 to %d", hz,
		     MARKPOOL_MAX_HZ);
	plan->hz = rate;
}

/* The EVENT_BIT()s that --forbid names, and @all if it has that word. */
static unsigned int parse_forbidden(unsigned int all)
{
	g_autofree char *joined = forbids ? g_strjoinv(",", forbids) : NULL;
	g_auto(GStrv) names = g_strsplit(joined ?: "", ",", -1);
	const char *words[NR_EVENTS + 2] = { "all" };
	unsigned int bits[NR_EVENTS + 1] = { all }, events = 0;
	int count = 1;

	for (enum event event = 0; event < NR_EVENTS; event++) {
		if (LATE_EVENTS & EVENT_BIT(event)) {
			bits[count] = EVENT_BIT(event);
			words[count++] = event_names[event];
		}
	}
	if (forbids && !*names)
		parse_choice("--forbid", "", words);
	for (char **at = names; *at; at++)
		events |= bits[parse_choice("--forbid", *at, words)];
	return events;
}

uint32_t options_sensor_kinds(enum event event)
{
	static const uint32_t kinds[NR_EVENTS] = {
		[EVENT_ALLOC] = 1U << RUN_ALLOC | 1U << RUN_FREE |
				1U << RUN_REFUSED,
		[EVENT_FAULT] = 1U << MARKPOOL_EVENT_FAULT |
				1U << RUN_POPULATED,
		[EVENT_BLOCK] = 1U << MARKPOOL_EVENT_BLOCK | 1U << RUN_WAIT,
		[EVENT_LOCK] = 1U << RUN_LOCK,
		[EVENT_SYSCALL] = 1U << MARKPOOL_EVENT_SYSCALL | 1U << RUN_CALL,
	};

	return kinds[event];
}

/* Adds @events to @kinds as the sensors have them, and returns their names. */
static const char *forbid(unsigned int events, uint32_t *kinds)
{
	GString *names = g_string_new(NULL);

	for (enum event event = 0; event < NR_EVENTS; event++) {
		if (events & EVENT_BIT(event)) {
			*kinds |= options_sensor_kinds(event);
			g_string_append_printf(names, "%s%s",
					       names->len ? "," : "",
					       event_names[event]);
		}
	}
	return g_string_free(names, false);
}

static unsigned int default_kinds(void)
{
	return (attaching ? 0 : PRELOAD_EVENTS) |
	       (plan->module ? EVENT_BIT(EVENT_FAULT) | EVENT_BIT(EVENT_BLOCK) :
			       0);
}

/* A run that needs nothing of the module goes on without a device it cannot open. */
static void check_kinds(void)
{
	unsigned int asked = parse_forbidden(LATE_EVENTS);
	int fd = mark_device_open();

	plan->module = fd >= 0 && !close(fd);
	if (attaching && asked & PRELOAD_EVENTS)
		quit("--forbid: attach cannot check allocations or locks, as run and exec can");
	if (attaching && fd < 0)
		quit("attach needs the module, but %s", mark_last_error());
	if (fd == -ENODEV && plan->hz)
		quit("a profile needs the module, but %s", mark_last_error());
	if (fd < 0 && fd != -ENODEV &&
	    (!asked || asked & ~PRELOAD_EVENTS || plan->pin || plan->hz))
		quit("%s", mark_last_error());
	options.asked = asked;
	plan->trace = !plan->module &&
		      (plan->within || asked & (EVENT_BIT(EVENT_BLOCK) |
						EVENT_BIT(EVENT_SYSCALL)));
	options.forbid = forbid(asked ?: default_kinds(), &plan->forbidden);
	options.forbid_in_scope =
		forbid(asked ?: LATE_EVENTS, &plan->forbidden_in_scope);
	if (!(parse_forbidden(0) & EVENT_BIT(EVENT_FAULT)))
		plan->first_faults = FIRST_CALL_FAULTS;
}

static void check_files(void)
{
	g_autoptr(GError) error = NULL;

	options.allow = allow_new();
	for (char **at = allow_files; at && *at; at++)
		if (!allow_read(options.allow, *at, &error))
			quit("%s", error->message);
	plan->any_allowed = !allow_is_empty(options.allow);
	if (options.output && !output_check(options.output, &error))
		quit("%s", error->message);
}

static void check_format(void)
{
	static const char *const words[] = { "text", "json", NULL };

	options.json = format && parse_choice("--format", format, words);
	options.follow = (follow || options.json) && !no_follow;
}

void run_options_follow(void)
{
	follow = true;
}

void run_options_for_attach(bool realtime)
{
	attaching = true;
	has_realtime_thread = realtime;
}

const struct run_options *run_options_check(void)
{
	check_selection();
	check_within();
	check_times();
	if (attaching)
		options.late = "report";
	else
		check_policy();
	check_profile();
	check_format();
	check_files();
	check_kinds();
	return &options;
}

uint64_t options_match(const char *patterns, const char *path)
{
	return run_name_matches(patterns, path) |
	       run_name_matches(patterns, basename(path));
}
