/* SPDX-License-Identifier: MIT */
/* Names and numbers, as text for people. */
#ifndef MARKCTL_TEXT_H
#define MARKCTL_TEXT_H

#include <glib.h>
#include <stdint.h>

/*
 * A copy of @text in which bad UTF-8, and whatever would steer a terminal or
 * break a line, is spelt \xNN. Applying it twice changes nothing more.
 */
char *text_make_safe(const char *text);

struct short_text {
	char text[64];
};

/* As sprintf(), for a result that is known to be short. */
G_GNUC_PRINTF(1, 2) struct short_text text_format(const char *format, ...);

/* "1,234,567" */
struct short_text text_count(uint64_t count);

/* "1 thread", "1,234 threads" */
struct short_text text_amount(uint64_t count, const char *noun);

/* "850 us", "12.5 ms", "2.04 s" */
struct short_text text_time(uint64_t ns);

/* The ending of a noun of which there are @count. */
static inline const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* What follows the last slash of @path. */
const char *text_basename(const char *path);

#endif /* MARKCTL_TEXT_H */
