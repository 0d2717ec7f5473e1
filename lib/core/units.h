/* SPDX-License-Identifier: MIT */
/* Sizes, times and choices, as people type them. */
#ifndef MARK_CORE_UNITS_H
#define MARK_CORE_UNITS_H

#include <mark/base.h>

/* Each parser fails with a negative errno, and mark_last_error() says why. */

/* "4096", "0x1000", "64M", "64 MiB", "1.5gb". Units are powers of two. */
int mark_parse_size(const char *text, size_t *bytes);

/* "500ms", "2s", "1.5 min". Any time but 0 needs its unit. */
int mark_parse_time(const char *text, uint64_t *ns);

/* The index of @text in @words, which ends in NULL. Ignores case and blanks. */
int mark_parse_word(const char *text, const char *const words[]);

struct mark_size_text {
	char text[16];
};

/* For people: "812 B", "1.5 MiB". Rounds up, so the text is never too small. */
struct mark_size_text mark_format_size(uint64_t bytes);

#endif /* MARK_CORE_UNITS_H */
