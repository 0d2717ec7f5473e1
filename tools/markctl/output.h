/* SPDX-License-Identifier: MIT */
/* Writes a file whole or not at all. */
#ifndef MARKCTL_OUTPUT_H
#define MARKCTL_OUTPUT_H

#include <glib.h>
#include <stdbool.h>

/* Whether @path looks writable, to learn before a long run rather than after. */
bool output_check(const char *path, GError **error);

/*
 * A regular file is replaced in one step, through any links to it, and keeps
 * its mode. A device or a pipe is written to.
 */
bool output_write(const char *path, const GString *contents, GError **error);

#endif /* MARKCTL_OUTPUT_H */
