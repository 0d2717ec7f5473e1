/* SPDX-License-Identifier: MIT */
/* Regular expressions that are compiled when first needed. */
#ifndef MARKCTL_SYMBOLS_REGEX_H
#define MARKCTL_SYMBOLS_REGEX_H

#include <glib.h>
#include <stdbool.h>

struct regex {
	const char *const *alternatives;
	GRegex *compiled;
};

/* Defines @name, which matches where any of the expressions after it does. */
#define DEFINE_REGEX(name, ...)                                             \
	static struct regex name = { .alternatives = (const char *const[]){ \
					     __VA_ARGS__, NULL } }

/* Whether some part of @text matches. NULL never does. */
static inline bool regex_finds(struct regex *regex, const char *text)
{
	if (text && !regex->compiled) {
		g_autofree char *source =
			g_strjoinv("|", (char **)regex->alternatives);

		regex->compiled = g_regex_new(source, G_REGEX_RAW, 0, NULL);
	}
	return text && g_regex_match(regex->compiled, text, 0, NULL);
}

#endif /* MARKCTL_SYMBOLS_REGEX_H */
