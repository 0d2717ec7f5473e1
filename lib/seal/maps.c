// SPDX-License-Identifier: MIT
/* A process's mappings, read without malloc. */
#include "seal/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/device.h"

/* The kernel writes this much of the list with no chance to reschedule. */
#define READ_BYTES 1024

int mark_maps_open(struct mark_maps *maps, pid_t pid)
{
	/* Not /proc/self, whose list is empty once the main thread has ended. */
	char what[48] = "read /proc/thread-self/maps";
	const char *path = strchr(what, '/');

	if (pid)
		snprintf(what, sizeof(what), "read /proc/%d/maps", pid);
	*maps = (struct mark_maps){ .fd = open(path, O_RDONLY | O_CLOEXEC) };
	return maps->fd < 0 ? mark_fail_errno(-errno, what) : 0;
}

/* A line that outgrows the buffer loses its end, which is only a name. */
static char *next_line(struct mark_maps *maps)
{
	const size_t keep = sizeof(maps->text) / 2;

	for (;;) {
		char *line = maps->text + maps->next;
		size_t left = maps->filled - maps->next;
		char *end = memchr(line, '\n', left);
		ssize_t got;

		if (end) {
			*end = '\0';
			maps->next += end + 1 - line;
			return line;
		}
		maps->filled = left < keep ? left : keep;
		maps->next = 0;
		memmove(maps->text, line, maps->filled);
		got = TEMP_FAILURE_RETRY(
			read(maps->fd, maps->text + maps->filled, READ_BYTES));
		if (got <= 0)
			return NULL;
		maps->filled += got;
	}
}

bool mark_maps_next(struct mark_maps *maps)
{
	char *at = next_line(maps);
	uintptr_t start;

	if (!at) {
		close(maps->fd);
		return false;
	}
	/* START-END rwxp OFFSET DEVICE INODE NAME */
	start = strtoul(at, &at, 16);
	maps->start = (char *)start;
	maps->bytes = strtoul(at + 1, &at, 16) - start;
	maps->readable = at[1] == 'r';
	maps->writable = at[2] == 'w';
	maps->executable = at[3] == 'x';
	maps->shared = at[4] == 's';
	maps->offset = strtoull(at + 5, &at, 16);
	maps->file.device = (uint64_t)strtoul(at, &at, 16) << 32;
	maps->file.device |= strtoul(at + (*at == ':'), &at, 16);
	maps->file.inode = strtoull(at, &at, 10);
	maps->name = at + strspn(at, " ");
	return true;
}

bool mark_maps_is_named(const struct mark_maps *maps, const char *prefix)
{
	return !strncmp(maps->name, prefix, strlen(prefix));
}

bool mark_maps_is_device(const struct mark_maps *maps)
{
	if (mark_maps_is_named(maps, "/dev/"))
		return !mark_maps_is_named(maps, "/dev/shm/") &&
		       !mark_maps_is_named(maps, "/dev/zero");
	return mark_maps_is_named(maps, "/sys/") ||
	       mark_maps_is_named(maps, "/dmabuf:") ||
	       mark_maps_is_named(maps, "/anon_hugepage") ||
	       mark_maps_is_named(maps, "anon_inode:") ||
	       mark_maps_is_named(maps, "socket:");
}

/* The path comes from the process, and may name a FIFO or a device by now. */
static int open_if_same(const char *path, uint64_t inode)
{
	int place = open(path, O_PATH | O_CLOEXEC), fd = -1;
	struct stat status;
	char link[48];

	if (place < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", place);
	/* On overlayfs and btrfs, the list of mappings has another device. */
	if (!fstat(place, &status) && S_ISREG(status.st_mode) &&
	    status.st_ino == inode)
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	close(place);
	return fd;
}

/* Only root may open map_files, which also reaches a file that has been deleted. */
int mark_maps_open_file(pid_t tid, uintptr_t start, uintptr_t end,
			const char *name, uint64_t inode)
{
	char mapped[80], inside[PATH_MAX + 32], program[32];
	const char *const paths[] = { mapped, inside, name, program, NULL };
	int fd = -1;

	snprintf(mapped, sizeof(mapped),
		 "/proc/%d/map_files/%" PRIxPTR "-%" PRIxPTR, tid, start, end);
	snprintf(inside, sizeof(inside), "/proc/%d/root%s", tid, name);
	snprintf(program, sizeof(program), "/proc/%d/exe", tid);
	for (const char *const *path = paths; fd < 0 && inode && *path; path++)
		fd = open_if_same(*path, inode);
	return fd;
}
