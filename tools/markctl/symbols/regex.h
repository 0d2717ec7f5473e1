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

static inline const GRegex *regex_compile(struct regex *regex)
{
	if (!regex->compiled) {
		g_autofree char *source =
			g_strjoinv("|", (char **)regex->alternatives);

		regex->compiled = g_regex_new(source, G_REGEX_RAW, 0, NULL);
	}
	return regex->compiled;
}

/* Whether some part of @text matches. NULL never does. */
static inline bool regex_finds(struct regex *regex, const char *text)
{
	return text && g_regex_match(regex_compile(regex), text, 0, NULL);
}

/* Returns @text with each match taken out, to be freed. */
static inline char *regex_remove(struct regex *regex, const char *text)
{
	return g_regex_replace_literal(regex_compile(regex), text, -1, 0, "", 0,
				       NULL);
}

#endif /* MARKCTL_SYMBOLS_REGEX_H */
