// SPDX-License-Identifier: MIT
/* Writes a file whole or not at all. */
#include "output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

static bool fail_to_write(GError **error, const char *path, int cause)
{
	return fail(error, "cannot write %s: %s", path, g_strerror(cause));
}

/* Follows links, even to a file that does not exist yet. */
static char *resolve(const char *path)
{
	char *real = realpath(path, NULL);
	g_autofree char *link =
		!real && errno == ENOENT ? g_file_read_link(path, NULL) : NULL;
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *target = NULL;

	if (!link)
		return real ?: g_strdup(path);
	target = g_build_filename(*link == '/' ? "/" : directory, link, NULL);
	return resolve(target);
}

bool output_check(const char *path, GError **error)
{
	g_autofree char *target = resolve(path);
	g_autofree char *directory = g_path_get_dirname(target);
	struct stat status;
	bool exists = !stat(path, &status);

	if (!exists && (errno != ENOENT || !*path))
		return fail_to_write(error, path, errno);
	if (exists && S_ISDIR(status.st_mode))
		return fail_to_write(error, path, EISDIR);
	if (exists && access(path, W_OK))
		return fail_to_write(error, path, errno);
	if ((!exists || S_ISREG(status.st_mode)) &&
	    access(directory, W_OK | X_OK))
		return fail_to_write(error, path, errno);
	return true;
}

static bool write_in_place(const char *path, const GString *contents,
			   GError **error)
{
	FILE *file = fopen(path, "we");
	bool whole;

	if (!file)
		return fail_to_write(error, path, errno);
	whole = fwrite(contents->str, 1, contents->len, file) == contents->len;
	if (fclose(file) || !whole)
		return fail_to_write(error, path, errno);
	return true;
}

bool output_write(const char *path, const GString *contents, GError **error)
{
	g_autofree char *target = resolve(path);
	struct stat status;

	if (stat(path, &status))
		status.st_mode = S_IFREG | DEFFILEMODE;
	if (!S_ISREG(status.st_mode))
		return write_in_place(path, contents, error);
	if (g_file_set_contents_full(
		    target, contents->str, (gssize)contents->len,
		    G_FILE_SET_CONTENTS_CONSISTENT |
			    G_FILE_SET_CONTENTS_ONLY_EXISTING,
		    (int)(status.st_mode & ACCESSPERMS), error))
		return true;
	g_prefix_error(error, "cannot write %s: ", path);
	return false;
}
