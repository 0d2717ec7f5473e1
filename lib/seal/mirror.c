// SPDX-License-Identifier: MIT
/*
 * The caller's own mappings of the files that another process has mapped.
 *
 * No system call locks another process's memory. But the kernel evicts no page of
 * a file while anyone has it locked, so a lock on a mapping here serves as well.
 */
#include "seal/mirror.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel/device.h"

struct mark_mirror {
	struct mark_file_id file;
	char *start;
	size_t bytes;
	uint64_t offset;
	bool shared;
	bool read_only;
};

int mark_mirrors_list(struct mark_mirrors *mirrors)
{
	struct mark_maps maps;
	int error = mark_maps_open(&maps, 0);

	if (error)
		return error;
	while (mark_maps_next(&maps)) {
		struct mark_mirror *list;

		if (error || !maps.file.inode)
			continue;
		list = reallocarray(mirrors->list, mirrors->count + 1,
				    sizeof(*list));
		if (!list) {
			error = mark_fail_errno(-ENOMEM, "list mapped files");
			continue;
		}
		list[mirrors->count++] = (struct mark_mirror){
			.file = maps.file,
			.start = maps.start,
			.bytes = maps.bytes,
			.offset = maps.offset,
			.shared = maps.shared,
			.read_only = maps.readable && !maps.writable,
		};
		mirrors->list = list;
	}
	return error;
}

static bool is_same_file(const struct mark_mirror *ours,
			 const struct mark_maps *theirs)
{
	return ours->file.inode == theirs->file.inode &&
	       ours->file.device == theirs->file.device;
}

bool mark_mirrors_share(const struct mark_mirrors *mirrors,
			const struct mark_maps *theirs)
{
	for (size_t i = 0; i < mirrors->count; i++)
		if (mirrors->list[i].shared &&
		    is_same_file(&mirrors->list[i], theirs))
			return true;
	return false;
}

/* Where the caller maps all of @theirs already, as after an earlier call; or NULL. */
static char *find(const struct mark_mirrors *mirrors,
		  const struct mark_maps *theirs)
{
	for (size_t i = 0; i < mirrors->count; i++) {
		const struct mark_mirror *ours = &mirrors->list[i];

		if (is_same_file(ours, theirs) && ours->read_only &&
		    ours->offset <= theirs->offset &&
		    ours->offset + ours->bytes >=
			    theirs->offset + theirs->bytes)
			return ours->start + (theirs->offset - ours->offset);
	}
	return NULL;
}

/* Returns NULL if the file is out of reach. */
static char *map(pid_t pid, const struct mark_maps *theirs)
{
	const uintptr_t address = (uintptr_t)theirs->start;
	int fd = mark_maps_open_file(pid, address, address + theirs->bytes,
				     theirs->name, theirs->file.inode);
	char *start;

	if (fd < 0)
		return NULL;
	start = mmap(NULL, theirs->bytes, PROT_READ, MAP_PRIVATE, fd,
		     (off_t)theirs->offset);
	close(fd);
	return start == MAP_FAILED ? NULL : start;
}

bool mark_mirrors_lock(const struct mark_mirrors *mirrors, pid_t pid,
		       const struct mark_maps *theirs)
{
	char *start = find(mirrors, theirs) ?: map(pid, theirs);

	if (!start || mlock2(start, theirs->bytes, MLOCK_ONFAULT))
		return false;
	/* This stops at the end of the file, where mlock() would fail. */
	madvise(start, theirs->bytes, MADV_POPULATE_READ);
	return true;
}
