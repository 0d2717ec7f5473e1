/* SPDX-License-Identifier: MIT */
/* Sizes, times and choices, as people type them, in any locale. */
#ifndef MARK_UNITS_H
#define MARK_UNITS_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/**
 * mark_parse_size() - Read a size, as libmark's settings and markctl do
 * @text: Such as "4096", "0x1000", "64M", "64 MiB" or "1.5gb". Units are powers
 *	of two.
 * @bytes: Receives the size.
 *
 * Return: 0, or -EINVAL with the cause in mark_last_error().
 */
int mark_parse_size(const char *text, size_t *bytes);

/**
 * mark_parse_time() - Read a length of time
 * @text: Such as "500ms", "2s" or "1.5 min". Any time but 0 needs its unit.
 * @ns: Receives the time, in nanoseconds.
 *
 * Return: 0, or -EINVAL with the cause in mark_last_error().
 */
int mark_parse_time(const char *text, uint64_t *ns);

/**
 * mark_parse_word() - Read one of several words
 * @text: The word. Its case, and blanks around it, do not matter.
 * @words: The choices, of which there is at least one, and then NULL.
 *
 * Return: The word's index, or -EINVAL with the choices in mark_last_error().
 */
int mark_parse_word(const char *text, const char *const words[]);

/**
 * struct mark_size_text - A size in words, which needs no freeing
 * @text: The words. They end with a NUL.
 */
struct mark_size_text {
	char text[16];
};

/**
 * mark_format_size() - Write a size for people to read
 * @bytes: The size.
 *
 * Return: Such as "812 B" or "1.5 MiB". It is rounded up, so the text is never
 * too small.
 */
struct mark_size_text mark_format_size(uint64_t bytes);

MARK_END_DECLS

#endif /* MARK_UNITS_H */
