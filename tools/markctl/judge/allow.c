// SPDX-License-Identifier: MIT
/* Allow files: the functions and libraries whose late events are accepted. */
#include "judge/allow.h"

#include "cli.h"
#include "symbols/frame.h"
#include "input.h"
#include "text.h"

#define MAX_FILE_BYTES (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define UNUSED_SHOWN 3

struct pattern {
	char *text;
	GPatternSpec *glob;
};

struct allow_list {
	GArray *patterns;
};

enum match {
	UNTRIED,
	MATCHES,
	DIFFERS
};

/* One application of a list to a run. */
struct matcher {
	const struct allow_list *list;
	const struct run *run;
	bool *used; /* by pattern */
	GHashTable *verdicts; /* from a name to whether it matches */
	enum match (
		*frames)[2]; /* by label, then by whether its library counts */
};

struct allow_list *allow_new(void)
{
	struct allow_list *list = g_new(struct allow_list, 1);

	list->patterns = g_array_new(false, false, sizeof(struct pattern));
	return list;
}

void allow_free(struct allow_list *list)
{
	for_each_item(struct pattern, pattern, list->patterns) {
		g_free(pattern->text);
		g_pattern_spec_free(pattern->glob);
	}
	g_array_unref(list->patterns);
	g_free(list);
}

static void add_line(struct allow_list *list, char *line)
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
		return;
	pattern.text = text_make_safe(line);
	pattern.glob = g_pattern_spec_new(pattern.text);
	g_array_append_val(list->patterns, pattern);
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
		add_line(list, line);
	}
	return true;
}

/* Takes @name over. Tries every pattern, to learn which are of use. */
static bool name_matches(struct matcher *matcher, char *name)
{
	const GArray *patterns = matcher->list->patterns;
	bool matches = false;
	void *known;

	if (g_hash_table_lookup_extended(matcher->verdicts, name, NULL,
					 &known)) {
		g_free(name);
		return known;
	}
	for (guint i = 0; i < patterns->len; i++) {
		GPatternSpec *glob =
			g_array_index(patterns, struct pattern, i).glob;

		if (g_pattern_spec_match_string(glob, name)) {
			matcher->used[i] = true;
			matches = true;
		}
	}
	g_hash_table_insert(matcher->verdicts, name, matches ? name : NULL);
	return matches;
}

/* libfoo.so.1.2 also answers to libfoo.so.1 and to libfoo.so. */
static bool library_matches(struct matcher *matcher, const char *path)
{
	const char *name = text_basename(path), *end = strstr(name, ".so.");
	bool matches = name_matches(matcher, g_strdup(path));

	matches |= name_matches(matcher, g_strdup(name));
	while (end && (end = strchr(end + 1, '.')))
		matches |= name_matches(matcher, g_strndup(name, end - name));
	return matches;
}

static bool frame_matches(struct matcher *matcher, const struct frame *frame,
			  bool by_library)
{
	bool matches = name_matches(matcher, frame_function(frame));

	matches |= name_matches(matcher, frame_brief(frame));
	if (frame->object && by_library)
		matches |= library_matches(matcher, frame->object);
	return matches;
}

/*
 * The frames of @stack that started its thread. By them libc, libstdc++ or
 * libgomp would answer for all that the program does there.
 */
static uint32_t thread_start(const struct run *run, uint32_t stack)
{
	uint32_t start = TREE_ROOT;

	for (; run_caller(run, stack); stack = run_caller(run, stack))
		if (frame_owner(run_frame(run, stack)) > OWNER_RUNTIME)
			start = run_caller(run, stack);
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
	for_each_item(struct sample, sample, samples)
		if (sample->phase == PHASE_CHECKED &&
		    stack_matches(matcher, sample->stack))
			sample->phase = PHASE_ALLOWED;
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
					.text);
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
	matcher.verdicts =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	matcher.frames = g_malloc0_n(run->frames->len, sizeof(*matcher.frames));
	for_each_process(process, run) {
		hide_matches(&matcher, process->samples[EVENT_ALLOC]);
		hide_matches(&matcher, process->samples[EVENT_FAULT]);
		hide_matches(&matcher, process->samples[EVENT_BLOCK]);
	}
	note_unused(&matcher, run);
	g_free(matcher.frames);
	g_hash_table_unref(matcher.verdicts);
	g_free(matcher.used);
}
