// SPDX-License-Identifier: MIT
/* Allow files: the functions and libraries whose late events are accepted. */
#include "judge/allow.h"

#include "cli.h"
#include "input.h"
#include "judge/baseline.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/frame.h"
#include "text.h"

#define MAX_FILE_BYTES (16 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define UNUSED_SHOWN 3
#define NO_STACK "[no stack]"

struct pattern {
	char *line;
	char *text; /* @line, less any kind */
	GPatternSpec *glob;
	char *clue; /* see demangle_clue() */
	unsigned int events; /* 1U << enum event, for each that it accepts */
};

struct allow_list {
	GArray *patterns;
	struct baseline *baseline;
};

enum match {
	UNTRIED,
	MATCHES,
	DIFFERS
};

/* One application of a list to one kind of event. */
struct matcher {
	const struct allow_list *list;
	const struct run *run;
	enum event event;
	bool *used; /* by pattern */
	GHashTable *verdicts; /* from a name to whether it matches */
	/* By label, then by whether its library counts. */
	enum match (*frames)[2];
};

struct allow_list *allow_new(void)
{
	struct allow_list *list = g_new(struct allow_list, 1);

	list->patterns = g_array_new(false, false, sizeof(struct pattern));
	list->baseline = baseline_new();
	return list;
}

void allow_free(struct allow_list *list)
{
	for_each_item(struct pattern, pattern, list->patterns) {
		g_free(pattern->line);
		g_free(pattern->text);
		g_free(pattern->clue);
		g_pattern_spec_free(pattern->glob);
	}
	g_array_unref(list->patterns);
	baseline_free(list->baseline);
	g_free(list);
}

/*
 * Returns what follows the kind that @line starts with, if any. Two colons are
 * part of a name, as in Rust's "alloc::vec::*".
 */
static const char *read_kind(const char *line, unsigned int *events)
{
	*events = LATE_EVENTS;
	for (enum event event = 0; event < NR_EVENTS; event++) {
		const char *rest;

		if (!g_str_has_prefix(line, event_names[event]))
			continue;
		rest = line + strlen(event_names[event]);
		if (rest[0] == ':' && rest[1] != ':' && rest[1]) {
			*events &= 1U << event;
			return rest + 1 + strspn(rest + 1, " \t");
		}
	}
	return line;
}

static bool add_line(struct allow_list *list, char *line, GError **error)
{
	struct pattern pattern;

	/* C++ has a '#' of its own, in "{lambda()#1}", but never after a blank. */
	for (char *at = line; (at = strchr(at, '#')); at++) {
		if (at == line || g_ascii_isspace(at[-1])) {
			*at = '\0';
			break;
		}
	}
	if (!*g_strstrip(line))
		return true;
	if (baseline_is_entry(line))
		return baseline_add(list->baseline, line, error);
	pattern.line = text_make_safe(line);
	pattern.text = text_make_safe(read_kind(line, &pattern.events));
	pattern.clue = demangle_clue(pattern.text);
	pattern.glob = g_pattern_spec_new(pattern.text);
	g_array_append_val(list->patterns, pattern);
	return true;
}

bool allow_read(struct allow_list *list, const char *path, GError **error)
{
	g_autoptr(GString)
		contents = input_read(path, MAX_FILE_BYTES, NULL, error);
	char *rest;

	if (!contents)
		return false;
	if (!g_utf8_validate_len(contents->str, contents->len, NULL))
		return fail(error, "%s is not UTF-8 text; save it as that",
			    path);

	/* Text that is pasted from a page may have no-break spaces. */
	rest = contents->str;
	for (char *at = rest; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	while (rest) {
		char *line = strsep(&rest, "\r\n");

		if (g_str_has_prefix(line, BYTE_ORDER_MARK))
			line += strlen(BYTE_ORDER_MARK);
		if (!add_line(list, line, error)) {
			g_prefix_error(error, "%s: \"%s\": ", path, line);
			return false;
		}
	}
	return true;
}

bool allow_is_empty(const struct allow_list *list)
{
	return !list->patterns->len && baseline_is_empty(list->baseline);
}

static bool is_stars(const struct pattern *pattern)
{
	return !pattern->text[strspn(pattern->text, "*")];
}

static unsigned int events_of_stars(const struct allow_list *list)
{
	unsigned int events = 0;

	for_each_item(const struct pattern, pattern, list->patterns)
		if (is_stars(pattern))
			events |= pattern->events;
	return events;
}

static unsigned int events_of_name(const struct allow_list *list,
				   const char *name)
{
	unsigned int events = 0;

	for_each_item(const struct pattern, pattern, list->patterns)
		if (g_pattern_match_string(pattern->glob, name))
			events |= pattern->events;
	return events;
}

static unsigned int events_of_library(const struct allow_list *list,
				      const char *path)
{
	g_autofree char *safe = NULL;
	g_auto(GStrv) names = NULL;
	unsigned int events = 0;

	/* A process waits for this at each library that it loads. */
	if (!list->patterns->len)
		return 0;
	safe = text_make_safe(path);
	names = library_names(safe);
	for (char **name = names; *name; name++)
		events |= events_of_name(list, *name);
	return events;
}

bool allow_accepts_object(const struct allow_list *list, const char *path,
			  enum event event)
{
	return events_of_library(list, path) & 1U << event;
}

static unsigned int events_of_symbol(const struct allow_list *list,
				     const char *symbol)
{
	g_autofree char *demangled = NULL;
	g_autofree char *name = NULL;
	g_autofree char *brief = NULL;
	bool may_match = false;

	for_each_item(const struct pattern, pattern, list->patterns)
		may_match = may_match || strstr(symbol, pattern->clue);
	if (!may_match)
		return 0;
	demangled = demangle(symbol);
	name = text_make_safe(demangled);
	brief = brief_name(name);
	return events_of_name(list, name) | events_of_name(list, brief);
}

static void add_range(GArray *ranges, struct allow_range range)
{
	struct allow_range *last;

	if (!range.events || range.start >= range.end)
		return;
	last = ranges->len ? &g_array_index(ranges, struct allow_range,
					    ranges->len - 1) :
			     NULL;
	if (last && last->end == range.start && last->events == range.events &&
	    last->innermost == range.innermost)
		last->end = range.end;
	else
		g_array_append_val(ranges, range);
}

GArray *allow_ranges(const struct allow_list *list, struct object *object)
{
	GArray *ranges = g_array_new(false, false, sizeof(struct allow_range));
	uint64_t end = object_identity(object)->code_end;
	unsigned int named = events_of_library(list, object_path(object));
	/* The events that any frame of the object is enough for. */
	unsigned int anywhere = library_is_runtime(object_path(object)) ?
					events_of_stars(list) :
					named;
	struct allow_range rest = { .events = anywhere ?: named,
				    .innermost = !anywhere };
	struct binary *binary = NULL;
	struct symbol symbol = {};

	for_each_item(const struct pattern, pattern, list->patterns)
		if (pattern->events & ~anywhere)
			binary = object_binary(object);
	while (binary && binary_next_symbol(binary, &symbol) &&
	       symbol.start < end) {
		unsigned int events = events_of_symbol(list, symbol.name);

		if (!events)
			continue;
		rest.end = symbol.start;
		add_range(ranges, rest);
		rest.start = MIN(symbol.end, end);
		add_range(ranges,
			  (struct allow_range){ symbol.start, rest.start,
						events | anywhere, false });
	}
	rest.end = end;
	add_range(ranges, rest);
	return ranges;
}

/* Whether @pattern is for the matcher's events; if so, it has been of use. */
static bool use(struct matcher *matcher, const struct pattern *pattern)
{
	const struct pattern *first = (void *)matcher->list->patterns->data;

	if (!(pattern->events & 1U << matcher->event))
		return false;
	matcher->used[pattern - first] = true;
	return true;
}

/* Takes @name over. Tries every pattern, to learn which are of use. */
static bool name_matches(struct matcher *matcher, char *name)
{
	bool matches = false;
	void *known;

	if (g_hash_table_lookup_extended(matcher->verdicts, name, NULL,
					 &known)) {
		g_free(name);
		return known;
	}
	for_each_item(const struct pattern, pattern, matcher->list->patterns)
		if (g_pattern_match_string(pattern->glob, name))
			matches |= use(matcher, pattern);
	g_hash_table_insert(matcher->verdicts, name, matches ? name : NULL);
	return matches;
}

static bool frame_matches(struct matcher *matcher, const struct frame *frame,
			  bool by_library)
{
	bool matches = name_matches(matcher, frame_function(frame));

	matches |= name_matches(matcher, frame_brief(frame));
	if (frame->object && by_library) {
		g_autofree char **names = library_names(frame->object);

		for (char **name = names; *name; name++)
			matches |= name_matches(matcher, *name);
	}
	return matches;
}

static bool no_stack_matches(struct matcher *matcher)
{
	bool matches = false;

	for_each_item(const struct pattern, pattern, matcher->list->patterns)
		if (is_stars(pattern) || g_str_equal(pattern->text, NO_STACK))
			matches |= use(matcher, pattern);
	return matches;
}

/*
 * Returns the part of @stack that started its thread. Libraries are not matched
 * there, or a pattern for libc, libstdc++ or libgomp would accept all that the
 * thread does.
 */
static uint32_t thread_start(const struct run *run, uint32_t stack)
{
	uint32_t start = TREE_ROOT;

	for (; run_caller(run, stack); stack = run_caller(run, stack)) {
		const char *object = run_frame(run, stack)->object;

		if (object && !library_is_runtime(object))
			start = run_caller(run, stack);
	}
	return start;
}

static bool stack_matches(struct matcher *matcher, uint32_t stack)
{
	const struct run *run = matcher->run;
	uint32_t start = thread_start(run, stack);
	bool matches = false, by_library = true;

	for (; stack; stack = run_caller(run, stack)) {
		uint32_t label = run->stacks.nodes[stack].label;
		enum match *known;

		by_library &= stack != start;
		known = &matcher->frames[label][by_library];
		if (*known == UNTRIED)
			*known = frame_matches(matcher, run_frame(run, stack),
					       by_library) ?
					 MATCHES :
					 DIFFERS;
		matches |= *known == MATCHES;
	}
	return matches;
}

static void hide_matches(struct matcher *matcher, GArray *samples)
{
	for_each_item(struct sample, sample, samples) {
		if (sample->phase != PHASE_CHECKED &&
		    sample->phase != PHASE_WARM_UP &&
		    sample->phase != PHASE_ALLOWED)
			continue;
		if (sample->stack ? stack_matches(matcher, sample->stack) :
				    no_stack_matches(matcher))
			sample->phase = PHASE_ALLOWED;
	}
}

static void hide_dropped(const struct matcher *matcher, struct process *process)
{
	enum event event = matcher->event;
	const struct sample rest = { .count = process->dropped[event],
				     .phase = PHASE_ALLOWED };

	if (!rest.count || !(events_of_stars(matcher->list) & EVENT_BIT(event)))
		return;
	process_add_sample(process, event, &rest);
	process->dropped[event] = 0;
}

static void hide_events(struct matcher *matcher)
{
	const struct run *run = matcher->run;

	matcher->verdicts =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	matcher->frames =
		g_malloc0_n(run->frames->len, sizeof(*matcher->frames));
	for_each_process(process, run) {
		hide_dropped(matcher, process);
		hide_matches(matcher, process->samples[matcher->event]);
	}
	g_free(matcher->frames);
	g_hash_table_unref(matcher->verdicts);
}

static void note_unused(const struct matcher *matcher, struct run *run)
{
	const GArray *patterns = matcher->list->patterns;
	g_autoptr(GString) names = g_string_new(NULL);
	guint unused = 0;

	for (guint i = 0; i < patterns->len; i++)
		if (!matcher->used[i] && unused++ < UNUSED_SHOWN)
			g_string_append_printf(
				names, "%s\"%s\"", names->len ? ", " : "",
				g_array_index(patterns, struct pattern, i)
					.line);
	if (unused > UNUSED_SHOWN)
		g_string_append_printf(names, " and %u more",
				       unused - UNUSED_SHOWN);
	if (unused)
		run_note(run, NOTE_REMARK, "--allow: nothing matched %s",
			 names->str);
}

void allow_apply(const struct allow_list *list, struct run *run)
{
	struct matcher matcher = { .list = list, .run = run };

	if (!list->patterns->len)
		return;
	matcher.used = g_new0(bool, list->patterns->len);
	for (; matcher.event < NR_EVENTS; matcher.event++)
		if (LATE_EVENTS & EVENT_BIT(matcher.event))
			hide_events(&matcher);
	note_unused(&matcher, run);
	g_free(matcher.used);
}

void allow_apply_sites(const struct allow_list *list, struct run *run,
		       bool notes)
{
	baseline_apply(list->baseline, run, notes);
}
