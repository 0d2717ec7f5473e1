/* SPDX-License-Identifier: MIT */
/* A process's mappings, read without malloc. */
#ifndef MARK_SEAL_MAPS_H
#define MARK_SEAL_MAPS_H

#include <limits.h>
#include <mark/base.h>
#include <sys/types.h>

/* What tells one mapped file from another. */
struct mark_file_id {
	uint64_t device;
	uint64_t inode;
};

/**
 * struct mark_maps - A pass over the mappings, and the one that it has reached
 * @start: Its first byte.
 * @bytes: Its length.
 * @readable: Whether it may be read.
 * @writable: Whether it may be written.
 * @executable: Whether it may be executed.
 * @shared: Whether it is MAP_SHARED.
 * @offset: Where in its file it starts.
 * @file: Its file, or zeroes.
 * @name: Its file's path, a name such as "[stack]", or "".
 * @fd: The list.
 * @next: Where in @text the next line starts.
 * @filled: How much of @text has been read.
 * @text: Part of the list.
 */
struct mark_maps {
	char *start;
	size_t bytes;
	bool readable;
	bool writable;
	bool executable;
	bool shared;
	uint64_t offset;
	struct mark_file_id file;
	const char *name;
	int fd;
	size_t next;
	size_t filled;
	char text[PATH_MAX + 128];
};

/*
 * Starts a pass over the process of thread @pid, or with 0 the caller's. Returns 0,
 * or a negative errno with mark_last_error() set.
 */
int mark_maps_open(struct mark_maps *maps, pid_t pid);

/* Moves to the next mapping. After the last, ends the pass and returns false. */
bool mark_maps_next(struct mark_maps *maps);

bool mark_maps_is_named(const struct mark_maps *maps, const char *prefix);

/* Whether the name is that of a device's memory or of hugetlb, which need no lock. */
bool mark_maps_is_device(const struct mark_maps *maps);

/*
 * Opens, for reading, the regular file that thread @tid has mapped from @start to @end
 * under @name. Returns -1 if no path leads to @inode any more.
 */
int mark_maps_open_file(pid_t tid, uintptr_t start, uintptr_t end,
			const char *name, uint64_t inode);

/* What globs and messages call the mapping with @name. */
static inline const char *mark_shown_name(const char *name)
{
	return *name ? name : "[anonymous]";
}

#endif /* MARK_SEAL_MAPS_H */
