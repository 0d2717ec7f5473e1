// SPDX-License-Identifier: MIT
/*
 * Formatting for raises and results. vsnprintf() costs four times a whole
 * raise, so plain strings and integers are done here, and the rest left to it.
 */
#include <limits.h>
#include <stdio.h>

#include "core/code.h"
#include "core/error.h"

/* More than vsnprintf() needs, and less than the smallest guard. */
#define PROBE_BYTES 3968

/* These return the end of what they wrote, or NULL to leave it all to libc. */

MARK_INLINE char *put_string(char *to, const char *end, const char *string)
{
	if (!string)
		return NULL;
	for (; *string; *to++ = *string++)
		if (to == end)
			return NULL;
	return to;
}

MARK_INLINE char *put_decimal(char *to, const char *end, unsigned long value,
			      bool negative)
{
	char digits[24];
	char *first = digits + sizeof(digits);

	*--first = '\0';
	do
		*--first = '0' + value % 10;
	while (value /= 10);
	if (negative)
		*--first = '-';
	return put_string(to, end, first);
}

/* Does the conversion at *@fmt, which follows a '%', and steps past it. */
MARK_INLINE char *put_conversion(char *to, const char *end, const char **fmt,
				 va_list *args)
{
	bool wide = **fmt == 'l' || **fmt == 'z';
	char kind = (*fmt)[wide];
	long value;

	*fmt += wide + 1;
	if (kind == 's' && !wide)
		return put_string(to, end, va_arg(*args, const char *));
	if (kind != 'd' && kind != 'u')
		return NULL;
	value = wide ? va_arg(*args, long) : va_arg(*args, int);
	if (kind == 'u')
		return put_decimal(to, end, wide ? value : (unsigned int)value,
				   false);
	return put_decimal(to, end,
			   value < 0 ? -(unsigned long)value :
				       (unsigned long)value,
			   value < 0);
}

MARK_INLINE char *put_all(char *to, const char *end, const char *fmt,
			  va_list *args)
{
	for (char next; (next = *fmt++);) {
		if (mark_unlikely(next == '%')) {
			to = put_conversion(to, end, &fmt, args);
			if (!to)
				return NULL;
			continue;
		}
		if (mark_unlikely(to == end))
			return NULL;
		*to++ = next;
	}
	return to;
}

/* If the stack is about to overflow, let that be here and not inside libc. */
static MARK_ABANDONABLE __attribute__((noinline, no_sanitize_address)) void
probe_stack(void)
{
	char room[PROBE_BYTES];

	room[0] = 0;
	__asm__ __volatile__("" : : "r"(room) : "memory");
}

MARK_ABANDONABLE int mark_format(char *text, size_t room, const char *fmt,
				 va_list args)
{
	char *end = NULL;
	va_list copy;

	va_copy(copy, args);
	if (room && room <= INT_MAX)
		end = put_all(text, text + room - 1, fmt, &copy);
	va_end(copy);
	if (end) {
		*end = '\0';
		return end - text;
	}
	probe_stack();
	return vsnprintf(text, room, fmt, args);
}
