// SPDX-License-Identifier: MIT
/* Reads files of any kind, pipes too, but never without end. */
#include "input.h"

#include <errno.h>
#include <mark/units.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli.h"

#define CHUNK_BYTES (256 << 10)

/* Returns whether there may be more. */
static bool append(GString *contents, FILE *file, size_t wanted)
{
	size_t start = contents->len, got;

	g_string_set_size(contents, start + wanted);
	got = fread(contents->str + start, 1, wanted, file);
	g_string_truncate(contents, start + got);
	return got == wanted;
}

/* Returns 0 or an errno. */
static int read_all(GString *contents, FILE *file, size_t limit,
		    input_filter *filter)
{
	bool more = append(contents, file, INPUT_HEAD_BYTES);
	struct stat status;

	if (more && filter && !filter(contents))
		return 0;
	if (more && !fstat(fileno(file), &status) &&
	    (size_t)status.st_size > limit)
		return EFBIG;
	while (more && contents->len <= limit)
		more = append(contents, file, CHUNK_BYTES);
	if (ferror(file))
		return errno;
	return contents->len > limit ? EFBIG : 0;
}

GString *input_read(const char *path, size_t limit, input_filter *filter,
		    GError **error)
{
	g_autoptr(GString) contents = g_string_new(NULL);
	FILE *file = fopen(path, "re");
	int cause = file ? read_all(contents, file, limit, filter) : errno;

	if (file)
		fclose(file);
	if (!cause)
		return g_steal_pointer(&contents);
	if (cause == EFBIG)
		fail(error, "%s is over the limit of %s", path,
		     mark_format_size(limit).text);
	else
		g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
			    "cannot read %s: %s", path, g_strerror(cause));
	return NULL;
}
