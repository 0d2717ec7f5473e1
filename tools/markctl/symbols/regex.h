/* SPDX-License-Identifier: MIT */
/* Regular expressions that are compiled when first needed. */
#ifndef MARKCTL_SYMBOLS_REGEX_H
#define MARKCTL_SYMBOLS_REGEX_H

#include <glib.h>
#include <stdbool.h>

struct regex {
	const char *source;
	GRegex *compiled;
};

/* Whether some part of @text matches. NULL never does. */
static inline bool regex_finds(struct regex *regex, const char *text)
{
	if (text && !regex->compiled)
		regex->compiled =
			g_regex_new(regex->source, G_REGEX_RAW, 0, NULL);
	return text && g_regex_match(regex->compiled, text, 0, NULL);
}

#endif /* MARKCTL_SYMBOLS_REGEX_H */
