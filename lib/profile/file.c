// SPDX-License-Identifier: MIT
/* Saves the profile to a file. It uses no malloc, as the heap may be sealed. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/error.h"
#include "profile/profile.h"
#include "unwind/unwind.h"

#define DEFAULT_FILE "mark.prof"

/* "PID:FILE": tells the programs that one runs that the name is taken. */
#define OWNER "MARK_PROFILE_OWNER"

/* Room for what is sampled between asking for the size and reading. */
#define GROWTH (1 << 20)

/* Room for a dot, a process id and a short suffix. */
#define SUFFIX_MAX 24

struct snapshot {
	struct markpool_profile_header *header;
	size_t bytes;
	size_t mapped;
};

/*
 * The file that exit writes, or "" for none. The path is absolute, because a
 * daemon changes its directory.
 */
static char file[PATH_MAX];
static pid_t owner;

static int take(struct snapshot *snapshot)
{
	struct markpool_profile_read read = { .size = sizeof(read) };

	for (;;) {
		int error = mark_profile_call(MARKPOOL_IOC_PROFILE_READ, &read,
					      "read the profile");

		snapshot->bytes = read.out_bytes;
		if (!error && snapshot->header && read.out_bytes <= read.bytes)
			return 0;
		if (snapshot->header)
			munmap(snapshot->header, snapshot->mapped);
		if (error)
			return error;
		snapshot->mapped = read.out_bytes + GROWTH;
		snapshot->header = mmap(NULL, snapshot->mapped,
					PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (snapshot->header == MAP_FAILED)
			return mark_fail(ENOMEM, "no memory to save a profile");
		read.buffer = (uintptr_t)snapshot->header;
		read.bytes = snapshot->mapped;
	}
}

/* Closes @fd. Returns 0 or an errno. */
static int write_out(int fd, const struct snapshot *snapshot)
{
	const char *at = (const char *)snapshot->header;
	const char *end = at + snapshot->bytes;
	int error = 0;

	while (at < end && !error) {
		ssize_t done = write(fd, at, end - at);

		if (done >= 0)
			at += done;
		else if (errno != EINTR)
			error = errno;
	}
	return close(fd) && !error ? errno : error;
}

/* Whether @path is a device or a pipe, which is written to as it is. */
static bool is_special(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* Returns 0 or an errno. */
static int replace(const char *path, const struct snapshot *snapshot)
{
	char temporary[PATH_MAX + SUFFIX_MAX];
	char target[PATH_MAX];
	int error;
	int fd;

	if (is_special(path)) {
		fd = open(path, O_WRONLY | O_CLOEXEC);
		return fd < 0 ? errno : write_out(fd, snapshot);
	}
	if (realpath(path, target))
		path = target;
	snprintf(temporary, sizeof(temporary), "%s.XXXXXX", path);
	/* Its mode is 0600, which suits a list of the process's addresses. */
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0)
		return errno;
	error = write_out(fd, snapshot);
	if (!error && rename(temporary, path))
		error = errno;
	if (error)
		unlink(temporary);
	return error;
}

static int save(const char *path, bool even_if_empty)
{
	struct snapshot snapshot = { 0 };
	int error = take(&snapshot);

	if (error)
		return error;
	if (even_if_empty || snapshot.header->part_bytes[MARKPOOL_PART_CPU] >
				     sizeof(struct markpool_node))
		error = replace(path, &snapshot);
	munmap(snapshot.header, snapshot.mapped);
	return error ? mark_fail(error, "cannot write %s: %s", path,
				 strerrordesc_np(error)) :
		       0;
}

int mark_profile_save(const char *path)
{
	if (!path || !*path)
		return mark_fail(EINVAL, "a profile needs the name of a file");
	return save(path, true);
}

/* Returns the process that owns the file @name: the first of its family to ask. */
static pid_t claim(const char *name)
{
	static char variable[sizeof(OWNER) + SUFFIX_MAX + PATH_MAX];
	const char *text = secure_getenv(OWNER);

	if (text) {
		char *end;
		long pid = strtol(text, &end, 10);

		if (*end == ':' && !strcmp(end + 1, name))
			return (pid_t)pid;
	}
	snprintf(variable, sizeof(variable), OWNER "=%d:%s", getpid(), name);
	putenv(variable);
	return getpid();
}

void mark_profile_choose_file(void)
{
	const char *name = secure_getenv("MARK_PROFILE");
	size_t length = 0;

	if (!name)
		name = DEFAULT_FILE;
	if (!*name || getauxval(AT_SECURE))
		return;
	if (*name != '/' && getcwd(file, sizeof(file) - 1)) {
		length = strlen(file);
		file[length++] = '/';
	}
	if (length + strlen(name) + SUFFIX_MAX >= sizeof(file))
		mark_quit("MARK_PROFILE: the name is too long");
	memcpy(file + length, name, strlen(name) + 1);
	owner = claim(name);
}

void mark_profile_save_at_exit(void)
{
	size_t length = strlen(file);
	bool first = owner == getpid();

	if (!length || (!first && is_special(file)))
		return;
	if (!first)
		snprintf(file + length, sizeof(file) - length, ".%d", getpid());
	if (save(file, first))
		mark_warn("%s; \"markctl show %d\" still has the profile",
			  mark_last_error(), getpid());
}
