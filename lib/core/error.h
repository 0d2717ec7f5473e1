/* SPDX-License-Identifier: MIT */
/* Messages: the cause of a failed call, and the words that end a program. */
#ifndef MARK_CORE_ERROR_H
#define MARK_CORE_ERROR_H

#include <mark/base.h>
#include <stdarg.h>
#include <stdlib.h>

/* As vsnprintf(), but running out of stack raises, and does not end the program. */
MARK_PRINTF(3, 0)
int mark_format(char *text, size_t room, const char *fmt, va_list args);

/* Sets errno to @error and mark_last_error() to the text. Returns -@error. */
MARK_COLD MARK_PRINTF(2, 3) int mark_fail(int error, const char *fmt, ...);

/*
 * Writes one line to standard error. It takes no lock and allocates nothing, so it
 * may be called inside malloc() and in a signal handler.
 */
MARK_COLD MARK_PRINTF(1, 2) void mark_warn(const char *fmt, ...);

/* Ends the program for a fault in it. */
#define mark_die(...) (mark_warn(__VA_ARGS__), abort())

/* Ends the program for a setting that cannot be met. */
#define mark_quit(...) (mark_warn(__VA_ARGS__), _Exit(MARK_EXIT_REFUSED))

/* Checks an invariant of libmark's own. Only sanitised builds evaluate it. */
#ifdef MARK_DEBUG
#define mark_assert(condition)                                           \
	((condition) ? (void)0 :                                         \
		       mark_die("%s:%d: assertion failed: %s", __FILE__, \
				__LINE__, #condition))
#else
#define mark_assert(condition) ((void)sizeof(condition))
#endif

#endif /* MARK_CORE_ERROR_H */
