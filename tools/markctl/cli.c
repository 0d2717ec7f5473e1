// SPDX-License-Identifier: MIT
/* What the commands share: options, and ways to fail. */
#include "cli.h"

#include <mark/units.h>
#include <stdio.h>
#include <stdlib.h>

#include "text.h"

void quit(const char *format, ...)
{
	char *message, *safe;
	va_list arguments;

	va_start(arguments, format);
	message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	safe = text_make_safe(message);
	fprintf(stderr, "markctl: %s\n", safe);
	g_free(safe);
	g_free(message);
	exit(MARK_EXIT_REFUSED);
}

bool fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(
		error, g_error_new_valist(g_quark_from_static_string("markctl"),
					  0, format, arguments));
	va_end(arguments);
	return false;
}

int parse_choice(const char *option, const char *text,
		 const char *const words[])
{
	int index = mark_parse_word(text, words);

	if (index < 0)
		quit("%s: %s", option, mark_last_error());
	return index;
}

bool parse_pid(const char *text, uint32_t *pid)
{
	guint64 value;

	if (!g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &value, NULL))
		return false;
	*pid = value;
	return true;
}
