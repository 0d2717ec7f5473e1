/* SPDX-License-Identifier: MIT */
/* Messages: the cause of a failed call, and the words that end a program. */
#ifndef MARK_CORE_ERROR_H
#define MARK_CORE_ERROR_H

#include <mark/base.h>

/* Sets errno to @error and mark_last_error() to the text. Returns -@error. */
MARK_COLD MARK_PRINTF(2, 3) int mark_fail(int error, const char *fmt, ...);

/*
 * These write one line to standard error, with no lock and no allocation, so
 * they serve inside malloc and in a signal handler.
 */
MARK_COLD MARK_PRINTF(1, 2) void mark_warn(const char *fmt, ...);

/* For a fault in the program: aborts. */
MARK_COLD MARK_NORETURN MARK_PRINTF(1, 2) void mark_die(const char *fmt, ...);

/* For a setting that cannot be met: exits with MARK_EXIT_REFUSED. */
MARK_COLD MARK_NORETURN MARK_PRINTF(1, 2) void mark_quit(const char *fmt, ...);

#endif /* MARK_CORE_ERROR_H */
