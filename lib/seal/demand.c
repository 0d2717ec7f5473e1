// SPDX-License-Identifier: MIT
/* What a seal is about to bring in: whether it fits, and which mappings to blame. */
#include <errno.h>
#include <mark/units.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/error.h"
#include "kernel/memory_limit.h"
#include "seal/residency.h"

#define NR_LARGEST 3
#define SHOWN_NAME_MAX 36

/* The size of mark_last_error(). */
#define MESSAGE_MAX 256

/**
 * struct demand - What the mappings ask for
 * @shared: The bytes of the shared ones that are to be locked.
 * @filled: How many of those are known to be in memory already.
 * @excluded: The bytes of the private, writable ones that are left out.
 * @largest: The largest that are not left out, in falling order.
 */
struct demand {
	uint64_t shared;
	uint64_t filled;
	uint64_t excluded;
	struct {
		uint64_t bytes;
		char name[SHOWN_NAME_MAX];
	} largest[NR_LARGEST];
};

static void rank(struct demand *demand, const char *name, uint64_t bytes)
{
	const char *slash = strrchr(name, '/');
	int at = NR_LARGEST - 1;

	if (bytes <= demand->largest[at].bytes)
		return;
	for (; at && bytes > demand->largest[at - 1].bytes; at--)
		demand->largest[at] = demand->largest[at - 1];
	demand->largest[at].bytes = bytes;
	snprintf(demand->largest[at].name, SHOWN_NAME_MAX, "%s",
		 slash ? slash + 1 : name);
}

/* A database maps far more than its file has, and that part cannot come in. */
static void count_shared(struct demand *demand, const struct mark_maps *maps)
{
	uint64_t bytes = maps->bytes, filled = 0;
	struct stat file;

	if (*maps->name == '/' && !stat(maps->name, &file) &&
	    S_ISREG(file.st_mode) && file.st_ino == maps->file.inode) {
		uint64_t holes = 0, size = file.st_size;

		if (size > (uint64_t)file.st_blocks * S_BLKSIZE)
			holes = size - file.st_blocks * S_BLKSIZE;
		bytes = size < bytes ? size : bytes;
		if (mark_maps_is_named(maps, "/dev/shm/") && holes < bytes)
			filled = bytes - holes;
	}
	demand->shared += bytes;
	demand->filled += filled;
}

static int measure(const struct mark_residency *residency,
		   struct demand *demand)
{
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid);

	*demand = (struct demand){ 0 };
	while (!error && mark_maps_next(&maps)) {
		struct mark_part part = { 0 };
		uint64_t bytes = 0;

		if (!maps.readable || mark_maps_is_device(&maps))
			continue;
		if (mark_residency_leaves(residency, &maps)) {
			if (maps.writable && !maps.shared)
				demand->excluded += maps.bytes;
			continue;
		}
		if (maps.shared)
			count_shared(demand, &maps);
		while (mark_stacks_next_part(&residency->stacks, &maps, &part))
			bytes += part.end - part.start;
		rank(demand, mark_shown_name(maps.name), bytes);
	}
	return error;
}

int mark_residency_blame(const struct mark_residency *residency, int error)
{
	const char *separator = ". Largest mappings to leave out: ";
	char text[MESSAGE_MAX];
	struct demand demand;
	size_t length;

	length = snprintf(text, sizeof(text), "%s", mark_last_error());
	measure(residency, &demand);
	for (int i = 0; i < NR_LARGEST && demand.largest[i].bytes; i++) {
		size_t more = snprintf(
			text + length, sizeof(text) - length, "%s%s (%s)",
			separator, demand.largest[i].name,
			mark_format_size(demand.largest[i].bytes).text);

		if (length + more >= sizeof(text))
			break;
		length += more;
		separator = ", ";
	}
	return mark_fail(-error, "%.*s", (int)length, text);
}

static uint64_t less(uint64_t bytes, uint64_t part)
{
	return bytes > part ? bytes - part : 0;
}

int mark_residency_check_limit(const struct mark_residency *residency,
			       uint64_t bytes)
{
	uint64_t own = mark_resident_bytes(residency->pid, "RssAnon:");
	uint64_t shared = mark_resident_bytes(residency->pid, "RssShmem:");
	struct demand demand;
	int error = measure(residency, &demand);

	if (error)
		return error;
	/* What is resident may all lie in the mappings that are left out. */
	bytes = less(bytes, less(own, demand.excluded)) +
		less(demand.shared,
		     shared > demand.filled ? shared : demand.filled);
	error = mark_memory_check(residency->pid, "make the process resident",
				  bytes);
	return error ? mark_residency_blame(residency, error) : 0;
}
