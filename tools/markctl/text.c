// SPDX-License-Identifier: MIT
/* Names and numbers, as text for people. */
#include "text.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

/* How many bytes the character at @text has, or 0 if it is not fit to print. */
static size_t printable_length(const char *text)
{
	gunichar character;

	if (g_ascii_isprint(*text))
		return 1;
	character = g_utf8_get_char_validated(text, -1);
	if (!g_unichar_validate(character) || !g_unichar_isprint(character) ||
	    g_unichar_break_type(character) == G_UNICODE_BREAK_MANDATORY)
		return 0;
	return g_utf8_next_char(text) - text;
}

char *text_make_safe(const char *text)
{
	GString *safe = g_string_sized_new(strlen(text));

	while (*text) {
		size_t length = printable_length(text);

		if (!length)
			g_string_append_printf(safe, "\\x%02x",
					       (guchar)*text++);
		while (length--)
			g_string_append_c(safe, *text++);
	}
	return g_string_free(safe, false);
}

struct short_text text_format(const char *format, ...)
{
	struct short_text result;
	va_list arguments;

	va_start(arguments, format);
	g_vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

struct short_text text_count(uint64_t count)
{
	struct short_text result = {};
	char digits[24], *next = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return result;
}

struct short_text text_amount(uint64_t count, const char *noun)
{
	return text_format("%s %s%s", text_count(count).text, noun,
			   text_plural(count));
}

struct short_text text_time(uint64_t ns)
{
	if (ns && ns < 1000)
		return text_format("%" PRIu64 " ns", ns);
	if (ns < 1000000)
		return text_format("%.0f us", ns / 1e3);
	if (ns < 1000000000)
		return text_format("%.1f ms", ns / 1e6);
	return text_format("%.2f s", ns / 1e9);
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
