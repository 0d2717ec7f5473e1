// SPDX-License-Identifier: MIT
/* Raising, and the end of a program that handles nothing: all of MARK_EX=0. */
#include <stdarg.h>
#include <string.h>

#include "core/code.h"
#include "core/error.h"
#include "core/format.h"
#include "core/handler.h"

/* Whoever links a handler has linked this too; a raise alone must not. */
#pragma weak mark_unwind

MARK_DEFINE_EXCEPTION(mark_storage_error);
MARK_DEFINE_EXCEPTION(mark_constraint_error);
MARK_DEFINE_EXCEPTION(mark_program_error);

MARK_TLS struct mark_state mark_state;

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

static MARK_COLD MARK_NORETURN void
end_program(const struct mark_occurrence *occurrence)
{
	static MARK_TLS const struct mark_occurrence *first;
	mark_last_chance_fn *handler =
		__atomic_load_n(&last_chance, __ATOMIC_ACQUIRE);

	if (!first) {
		first = occurrence;
		if (handler)
			handler(occurrence);
	}
	mark_die("unhandled exception %s at %s:%d: %s", first->exception->name,
		 first->file, first->line, first->message);
}

MARK_ABANDONABLE void mark_propagate(const struct mark_occurrence *occurrence)
{
	struct mark_handler *handler = mark_state.handler;

	if (!handler)
		end_program(occurrence);
	handler->occurrence = *occurrence;
	mark_unwind(handler);
}

MARK_ABANDONABLE void mark_reraise(const struct mark_occurrence *occurrence)
{
	mark_raise_hook(occurrence);
	mark_propagate(occurrence);
}

MARK_ABANDONABLE void mark_raise_at(const struct mark_exception *exception, const char *file,
		   int line, const char *fmt, ...)
{
	struct mark_handler *handler = mark_state.handler;
	struct mark_occurrence unhandled;
	struct mark_occurrence *occurrence =
		handler ? &handler->occurrence : &unhandled;
	size_t length = strchrnul(fmt, '%') - fmt;
	va_list args;

	if (!fmt[length] && length < MARK_MESSAGE_MAX) {
		memcpy(occurrence->message, fmt, length + 1);
	} else {
		va_start(args, fmt);
		mark_format(occurrence->message, MARK_MESSAGE_MAX, fmt, args);
		va_end(args);
	}
	occurrence->exception = exception;
	occurrence->file = file;
	occurrence->line = line;
	mark_raise_hook(occurrence);
	if (!handler)
		end_program(occurrence);
	mark_unwind(handler);
}

void mark_defer_out_of_order(void)
{
	mark_die("a deferred call ended while a newer one was pending");
}
