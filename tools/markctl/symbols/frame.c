// SPDX-License-Identifier: MIT
/* What to call a frame, and which part of a stack to show. */
#include "symbols/frame.h"

#include <inttypes.h>

#include "text.h"

static char *address_text(const char *object, uint64_t offset)
{
	return g_strdup_printf("%s%s0x%" PRIx64,
			       object ? text_basename(object) : "",
			       object ? "+" : "", offset);
}

char *frame_function(const struct frame *frame)
{
	return g_strdup(frame->function) ?:
		       address_text(frame->object, frame->entry);
}

/* How many bytes at @at, in @name, are one token. Its angles are no brackets. */
static size_t token_length(const char *name, const char *at)
{
	static const char *const operators[] = { "<=>", "<<", ">>",
						 "->",	"<",  ">" };
	const size_t keyword = strlen("operator");

	/* Rust writes the type of a function as "fn() -> T". */
	if (at[0] == '-' && at[1] == '>')
		return 2;
	if (strncmp(at, "operator", keyword) ||
	    (at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_')))
		return 1;
	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
		if (g_str_has_prefix(at + keyword, operators[i]))
			return keyword + strlen(operators[i]);
	return keyword;
}

char *brief_name(const char *name)
{
	GString *brief = g_string_new(NULL);
	int depth = 0;

	for (const char *at = name; *at;) {
		size_t length = token_length(name, at);

		if (*at == '>' && depth)
			depth--;
		if (!depth)
			g_string_append_len(brief, at, (gssize)length);
		/* Arguments follow a name, so "<lambda>" is kept as it is. */
		if (*at == '<' && (depth || (at > name && at[-1] != ':')) &&
		    !depth++)
			g_string_append(brief, "...");
		at += length;
	}
	g_string_replace(brief, "std::__cxx11::", "std::", 0);
	return g_string_free(brief, false);
}

char *frame_brief(const struct frame *frame)
{
	if (!frame->function)
		return address_text(frame->object, frame->offset);
	return brief_name(frame->function);
}

char *frame_position(const struct frame *frame)
{
	if (frame->file)
		return g_strdup_printf("%s:%u", text_basename(frame->file),
				       frame->line);
	if (frame->function && frame->object)
		return address_text(frame->object, frame->offset);
	return NULL;
}

uint32_t stack_callee(const struct run *run, uint32_t part, uint32_t stack)
{
	while (stack && run_caller(run, stack) != part)
		stack = run_caller(run, stack);
	return stack;
}

uint32_t stack_of_interest(const struct run *run, uint32_t stack,
			   enum event event)
{
	if (event != EVENT_ALLOC && event != EVENT_HELD)
		return stack;
	while (run_caller(run, stack) &&
	       frame_owner(run_frame(run, stack)) == OWNER_MARKPOOL)
		stack = run_caller(run, stack);
	return stack;
}

static bool is_same_line(const struct frame *a, const struct frame *b)
{
	return a->object == b->object &&
	       (a->file ? a->file == b->file && a->line == b->line :
			  a->offset == b->offset);
}

bool stack_same_lines(const struct run *run, uint32_t a, uint32_t b)
{
	for (; a && b; a = run_caller(run, a), b = run_caller(run, b))
		if (!is_same_line(run_frame(run, a), run_frame(run, b)))
			return false;
	return a == b;
}

bool stack_same_place(const struct run *run, uint32_t a, uint32_t b)
{
	return a && b &&
	       is_same_line(run_frame(run, stack_own_part(run, a)),
			    run_frame(run, stack_own_part(run, b)));
}

bool stack_is_cut(const struct run *run, uint32_t stack)
{
	const struct frame *first;

	if (!stack)
		return false;
	first = run_frame(run, stack_callee(run, TREE_ROOT, stack));
	return !first->object && !g_strcmp0(first->function, FRAME_CUT);
}
