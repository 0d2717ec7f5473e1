// SPDX-License-Identifier: MIT
/* Names a finding in a way that outlasts a rebuild. */
#include "judge/signature.h"

#include "symbols/frame.h"
#include "symbols/regex.h"
#include "text.h"

#define HASH_FACTOR UINT64_C(0x100000001b3)

/* Which of these functions appear on a stack depends on the allocator. */
DEFINE_REGEX(allocator, "^operator (new|delete)",
	     "^(malloc|calloc|realloc|free)$");

struct signer signer_for(const struct run *run)
{
	return (struct signer){ run, g_new0(const char *, run->frames->len) };
}

void signer_clear(struct signer *signer)
{
	g_free(signer->names);
}

/* Compilers number closures in order: "{lambda()#2}", "{closure#0}", "$_1". */
static void drop_numbers(GString *name, const char *mark)
{
	for (char *at = name->str; (at = strstr(at, mark));) {
		at += strlen(mark);
		g_string_erase(name, at - name->str,
			       (gssize)strspn(at, G_CSET_DIGITS));
	}
}

/* Whether an allow file would take the character @at of @name for its own syntax. */
static bool is_syntax(const char *name, const char *at)
{
	bool starts_word = at == name || at[-1] == ' ';

	if (*at == ' ')
		return at == name || !at[1];
	return starts_word &&
	       (*at == '#' || (*at == '<' && (!at[1] || at[1] == ' ')) ||
		(*at == '(' && g_ascii_isdigit(at[1])));
}

static const char *intern(const char *text)
{
	g_autoptr(GString) name = g_string_new(NULL);

	for (const char *at = text; *at; at++) {
		if (is_syntax(text, at))
			g_string_append_printf(name, "\\x%02x", *at);
		else
			g_string_append_c(name, *at);
	}
	g_string_replace(name, "\xc2\xa0", "\\xc2\\xa0", 0);
	return g_intern_string(name->str);
}

/* "libfoo.so", for /usr/lib/libfoo.so.1.2. */
static const char *library_name(const struct frame *frame)
{
	g_auto(GStrv) names = library_names(frame->object ?: "[unknown]");

	return intern(names[g_strv_length(names) - 1]);
}

static const char *make_name(const struct frame *frame)
{
	g_autofree char *brief = NULL;
	g_autoptr(GString) name = NULL;

	if (!frame->function && frame_owner(frame) != OWNER_PROGRAM)
		return library_name(frame);
	brief = frame->function ? brief_name(frame->function) :
				  frame_function(frame);
	name = g_string_new(brief);
	drop_numbers(name, "#");
	drop_numbers(name, "$_");
	g_string_replace(name, "#}", "}", 0);
	return intern(name->len ? name->str : "[unknown]");
}

static const char *name_at(struct signer *signer, uint32_t stack)
{
	const char **name =
		&signer->names[signer->run->stacks.nodes[stack].label];

	if (!*name)
		*name = make_name(run_frame(signer->run, stack));
	return *name;
}

/*
 * A function of the runtime's may jump to an inner one, as fopen() does. That has
 * a name only where the library's debug file is installed.
 */
static const char *runtime_name(const struct frame *frame)
{
	const char *name = frame->function;
	g_autofree char *plain = NULL;

	if (!g_str_has_prefix(name, "__") || !g_str_has_suffix(name, "_chk"))
		return library_name(frame);
	plain = g_strndup(name + 2, MAX(strlen(name), 6) - 6);
	return intern(plain);
}

static const char *callee_name(struct signer *signer, enum event event,
			       const struct sample *sample, uint32_t own)
{
	uint32_t callee = stack_callee(signer->run, own, sample->stack);
	const struct frame *frame = callee ? run_frame(signer->run, callee) :
					     NULL;

	if (!frame || frame_owner(frame) == OWNER_MARKPOOL ||
	    regex_finds(&allocator, frame->function) ||
	    !g_strcmp0(frame->function, "syscall")) {
		if (event == EVENT_ALLOC)
			return g_intern_static_string(
				sample->action == ACTION_FREE ? "[free]" :
								"[allocate]");
		return intern(sample->call ?: "[kernel]");
	}
	if (!frame->function)
		return library_name(frame);
	if (*frame->function == '_' && frame->object &&
	    library_is_runtime(frame->object))
		return runtime_name(frame);
	return name_at(signer, callee);
}

static void add_name(struct signer *signer, struct signature *signature,
		     uint32_t stack)
{
	const char *name = name_at(signer, stack);

	/* Repeats are left out, as a recursion's depth depends on the data. */
	for (unsigned int at = signature->own; at < signature->length; at++)
		if (signature->names[at] == name)
			return;
	signature->frames[signature->length] = run_frame(signer->run, stack);
	signature->names[signature->length++] = name;
}

struct signature signature_of(struct signer *signer, enum event event,
			      const struct sample *sample)
{
	const struct run *run = signer->run;
	struct signature signature = { .event = event };
	uint32_t own = stack_own_part(run, sample->stack);
	const struct frame *place;
	enum owner least;

	if (!own)
		return signature;
	place = run_frame(run, own);
	least = MAX(frame_owner(place), OWNER_LIBRARY);
	signature.by_address = !place->function && least == OWNER_PROGRAM;
	/* Which instruction first touches a page depends on the layout. */
	if (event != EVENT_FAULT)
		signature.names[signature.length++] =
			callee_name(signer, event, sample, own);
	signature.own = signature.length;
	add_name(signer, &signature, own);
	/* The outermost frame is _start, or the like. */
	for (uint32_t stack = run_caller(run, own);
	     run_caller(run, stack) &&
	     signature.length - signature.own < SIGNATURE_NAMES - 1;
	     stack = run_caller(run, stack)) {
		const struct frame *frame = run_frame(run, stack);

		if (frame_owner(frame) >= least &&
		    (frame->function || signature.by_address))
			add_name(signer, &signature, stack);
	}
	return signature;
}

char *signature_text(const struct signature *signature)
{
	GString *text = g_string_new(event_names[signature->event]);

	for (unsigned int at = 0; at < signature->length; at++) {
		g_string_append(text, at ? SIGNATURE_SEPARATOR : SIGNATURE_AT);
		g_string_append(text, signature->names[at]);
	}
	if (!signature->length)
		g_string_append(text, ": [no stack]");
	return g_string_free(text, false);
}

uint64_t signature_lines(const struct signature *signature, unsigned int length)
{
	uint64_t hash = 0;

	for (unsigned int at = signature->own; at < length; at++) {
		const struct frame *frame = signature->frames[at];

		if (frame->file)
			hash = (hash * HASH_FACTOR + g_str_hash(frame->file)) *
				       HASH_FACTOR +
			       frame->line;
	}
	return hash;
}
