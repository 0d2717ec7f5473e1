// SPDX-License-Identifier: MIT
/* Formatting, for code that may run at the very end of a stack. */
#include "core/format.h"

#include <stdio.h>

#include "core/code.h"

/* More than vsnprintf() needs, and less than the smallest guard. */
#define PROBE_BYTES 3968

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
	probe_stack();
	return vsnprintf(text, room, fmt, args);
}
