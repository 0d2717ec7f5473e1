/* SPDX-License-Identifier: MIT */
/* Reads files of any kind, pipes too, but never without end. */
#ifndef MARKCTL_INPUT_H
#define MARKCTL_INPUT_H

#include <glib.h>
#include <stdbool.h>

/* Bytes from anywhere: they need no alignment, and nothing in them is trusted. */
struct bytes {
	const char *data;
	size_t size;
};

/* How many bytes an input_filter sees, if the file has that many. */
#define INPUT_HEAD_BYTES 64

/* Whether a file that starts with @head is worth reading to its end. */
typedef bool input_filter(const GString *head);

/*
 * The contents of @path, or NULL if it has over @limit bytes or cannot be read.
 * Stops after the head if there is a @filter and it refuses.
 */
GString *input_read(const char *path, size_t limit, input_filter *filter,
		    GError **error);

#endif /* MARKCTL_INPUT_H */
