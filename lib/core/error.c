// SPDX-License-Identifier: MIT
/* Messages: the cause of a failed call, and the words that end a program. */
#include "core/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if MARK_DYNAMIC_TLS
/* This file is in every static link, so it brings stay_loaded.c along. */
__asm__(".globl mark_stay_loaded");
#endif

#define PREFIX "markpool: "

static MARK_TLS char last_error[256];

const char *mark_last_error(void)
{
	return last_error;
}

int mark_fail(int error, const char *fmt, ...)
{
	/* The text is built apart, because a caller may quote the last message. */
	char text[sizeof(last_error)];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	memcpy(last_error, text, strlen(text) + 1);
	errno = error;
	return -error;
}

void mark_warn(const char *fmt, ...)
{
	char line[512] = PREFIX;
	size_t length = strlen(PREFIX);
	va_list args;

	va_start(args, fmt);
	vsnprintf(line + length, sizeof(line) - length, fmt, args);
	va_end(args);
	/* Names come from users, and must not drive their terminal. */
	for (; line[length]; length++)
		if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
			line[length] = '?';
	line[length++] = '\n';
	while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
		;
}
