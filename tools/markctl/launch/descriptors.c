// SPDX-License-Identifier: MIT
/* Keeps markctl from holding open what it has inherited for the command. */
#include "launch/descriptors.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

void descriptors_fill_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

static bool is_same_file(int fd, const struct stat *file)
{
	struct stat status;

	return !fstat(fd, &status) && status.st_dev == file->st_dev &&
	       status.st_ino == file->st_ino;
}

static void release(int fd)
{
	close(fd);
	if (fd <= STDERR_FILENO)
		descriptors_fill_streams();
}

void descriptors_spare_client(void)
{
	struct stat input;

	if (!fstat(STDIN_FILENO, &input) && S_ISSOCK(input.st_mode) &&
	    is_same_file(STDERR_FILENO, &input))
		release(STDERR_FILENO);
}

bool descriptors_release(const char *output)
{
	g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
	struct stat saved = {};
	bool held = false;
	const char *name;

	if (output)
		stat(output, &saved);
	while (fds && (name = g_dir_read_name(fds))) {
		int fd = (int)g_ascii_strtoll(name, NULL, 10);

		if (is_same_file(fd, &saved))
			held = true;
		/* Our own have FD_CLOEXEC, which no inherited one can have. */
		else if (fd != STDERR_FILENO && !fcntl(fd, F_GETFD))
			release(fd);
	}
	return held;
}
