// SPDX-License-Identifier: MIT
/* Raising, and unhandled exceptions. A link with MARK_EX=0 needs only this file. */
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "core/code.h"
#include "core/error.h"
#include "core/handler.h"
#include "core/throw.h"

/* These are weak, so that a program with a raise and no try does not link them. */
#pragma weak mark_unwind
#pragma weak mark_deliver
#pragma weak mark_throw

MARK_DEFINE_EXCEPTION(mark_storage_error);
MARK_DEFINE_EXCEPTION(mark_constraint_error);
MARK_DEFINE_EXCEPTION(mark_program_error);

_Atomic unsigned int mark_raise_extras;
MARK_TLS struct mark_state mark_state;
MARK_TLS void (*mark_before_unwind)(const struct mark_handler *handler);

static mark_last_chance_fn *last_chance;

mark_last_chance_fn *mark_set_last_chance(mark_last_chance_fn *handler)
{
	return __atomic_exchange_n(&last_chance, handler, __ATOMIC_ACQ_REL);
}

MARK_ABANDONABLE __attribute__((noinline)) void
mark_raise_hook(const struct mark_occurrence *occurrence)
{
	/* Keeps the call, and its argument where a debugger looks for it. */
	__asm__ __volatile__("" : : "r"(occurrence) : "memory");
}

void mark_unhandled(const struct mark_occurrence *occurrence)
{
	static MARK_TLS const struct mark_exception *first;
	mark_last_chance_fn *handler =
		__atomic_load_n(&last_chance, __ATOMIC_ACQUIRE);

	if (first) {
		mark_warn(
			"the last-chance handler did not end the program for %s",
			first->name);
	} else if (handler) {
		first = occurrence->exception;
		handler(occurrence);
	}
	mark_die("unhandled exception %s at %s:%d: %s",
		 occurrence->exception->name, occurrence->file,
		 occurrence->line, occurrence->message);
}

/* A call to memcpy(), or the "rep movs" that gcc prefers, doubles a raise. */
MARK_UNTRACED void copy(char *to, const char *from, size_t bytes)
{
	const size_t chunk = 16;

	if (bytes < chunk) {
		for (; bytes; bytes--) {
			to[bytes - 1] = from[bytes - 1];
			mark_barrier();
		}
		return;
	}
	for (size_t at = 0; at + chunk < bytes; at += chunk) {
		memcpy(to + at, from + at, chunk);
		mark_barrier();
	}
	memcpy(to + bytes - chunk, from + bytes - chunk, chunk);
}

MARK_ABANDONABLE void mark_propagate(const struct mark_occurrence *occurrence)
{
	if (mark_raise_extras & MARK_EXTRA_CXX)
		mark_throw(occurrence);
	if (!mark_state.handler)
		mark_unhandled(occurrence);
	mark_deliver(occurrence);
	__builtin_unreachable();
}

MARK_ABANDONABLE void mark_reraise(const struct mark_occurrence *occurrence)
{
	mark_raise_hook(occurrence);
	mark_propagate(occurrence);
}

MARK_UNTRACED void announce(struct mark_occurrence *occurrence,
			    const struct mark_exception *exception,
			    const char *file, int line, const char *text,
			    size_t length)
{
	length = MIN(length, MARK_MESSAGE_MAX - 1);
	occurrence->exception = exception;
	occurrence->file = file;
	occurrence->line = line;
	occurrence->message[length] = '\0';
	copy(occurrence->message, text, length);
	mark_raise_hook(occurrence);
}

static MARK_ABANDONABLE __attribute__((noinline)) void
raise_slowly(const struct mark_exception *exception, const char *file, int line,
	     const char *text, size_t length)
{
	struct mark_occurrence occurrence;

	announce(&occurrence, exception, file, line, text, length);
	mark_propagate(&occurrence);
}

/*
 * This is mark_raise_in() under a name that is not noreturn, so that it ends in a
 * jump and not a call. handler.h says why that matters.
 */
static MARK_ABANDONABLE void raise_in(const struct mark_exception *exception,
				      const char *file, int line,
				      const char *text, size_t length,
				      struct mark_state *state)
{
	struct mark_handler *handler = state->handler;

	if (mark_unlikely(!handler || mark_raise_extras)) {
		raise_slowly(exception, file, line, text, length);
		return;
	}
	announce(&handler->occurrence, exception, file, line, text, length);
	mark_unwind(handler, state);
}

void mark_raise_in(const struct mark_exception *exception, const char *file,
		   int line, const char *text, size_t length,
		   struct mark_state *state)
	__attribute__((alias("raise_in"), hot));

MARK_ABANDONABLE void mark_raise_at(const struct mark_exception *exception,
				    const char *file, int line, const char *fmt,
				    ...)
{
	char buffer[MARK_MESSAGE_MAX];
	const char *text = buffer;
	va_list args;
	int length;

	va_start(args, fmt);
	length = mark_format(buffer, sizeof(buffer), fmt, args);
	va_end(args);
	if (mark_unlikely(length < 0)) {
		text = fmt;
		length = strlen(fmt);
	}
	mark_raise_in(exception, file, line, text, length, mark_this_state());
}

void mark_defer_out_of_order(void)
{
	mark_die(
		"a deferred call was dropped inside a newer one, or inside a newer try");
}
