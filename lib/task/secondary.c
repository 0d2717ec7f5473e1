// SPDX-License-Identifier: MIT
/* The secondary stack, past what its inline code does. */
#include <errno.h>

#include "core/code.h"
#include "core/error.h"
#include "task/scratch.h"

MARK_ABANDONABLE void *mark_ss_extend(size_t bytes, const char *file, int line)
{
	void *block = mark_scratch_extend(&mark_ss, &mark_state.ss_used, bytes);

	if (block)
		return block;
	if (file)
		mark_scratch_refuse(&mark_ss, mark_state.ss_used, bytes, "",
				    file, line);
	errno = ENOMEM;
	return NULL;
}

MARK_ABANDONABLE char *mark_ss_vprintf_at(const char *file, int line,
					  const char *fmt, va_list args)
{
	size_t used = mark_state.ss_used;
	size_t room = mark_ss.peak - used;
	va_list again;
	char *text;
	int length;

	/* Write in place, holding all the room in case of a signal handler. */
	va_copy(again, args);
	mark_state.ss_used = mark_ss.peak;
	length =
		mark_format(room ? mark_ss.base + used : NULL, room, fmt, args);
	if (length >= 0 && (size_t)length < room) {
		mark_state.ss_used = used + mark_scratch_round(length + 1L);
		va_end(again);
		return mark_ss.base + used;
	}
	mark_state.ss_used = used;
	if (length < 0)
		mark_raise_at(&mark_constraint_error, file, line,
			      "cannot format \"%s\": %m", fmt);
	text = mark_ss_alloc_at((size_t)length + 1, file, line);
	mark_format(text, (size_t)length + 1, fmt, again);
	va_end(again);
	return text;
}

MARK_ABANDONABLE char *mark_ss_printf_at(const char *file, int line,
					 const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	text = mark_ss_vprintf_at(file, line, fmt, args);
	va_end(args);
	return text;
}
