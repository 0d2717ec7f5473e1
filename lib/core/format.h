/* SPDX-License-Identifier: MIT */
/* Formatting, for code that may run at the very end of a stack. */
#ifndef MARK_CORE_FORMAT_H
#define MARK_CORE_FORMAT_H

#include <mark/base.h>
#include <stdarg.h>

/* vsnprintf(), except that a lack of stack raises rather than being fatal. */
MARK_PRINTF(3, 0)
int mark_format(char *text, size_t room, const char *fmt, va_list args);

#endif /* MARK_CORE_FORMAT_H */
