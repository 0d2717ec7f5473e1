// SPDX-License-Identifier: MIT
/*
 * Locks on the files that other processes have mapped.
 *
 * No system call locks another process's memory. But the kernel evicts no page of a
 * file while anyone has it locked, so it is enough to lock a mirror: a mapping of the
 * same file in the caller. Processes share mirrors, as each counts against the
 * caller's RLIMIT_MEMLOCK.
 */
#include "seal/mirror.h"

#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "kernel/region.h"

/* One owner's use of a mirror. Those that share one have the same @start. */
struct use {
	struct use *next;
	struct mark_mirror_owner owner;
	struct mark_file_id file;
	uint64_t from;
	uint64_t to;
	char *start;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct use *uses;

/*
 * Linux does not lock a large folio that lies partly outside the mapping. None is
 * larger than what one page table maps.
 */
static uint64_t largest_folio(void)
{
	return mark_page_size() / sizeof(uint64_t) * mark_page_size();
}

/* Gives @use a mirror of its range of @fd, whose pages are locked as they come in. */
static bool find_mirror(struct use *use, int fd)
{
	const size_t bytes = use->to - use->from;

	for (const struct use *other = uses; other; other = other->next) {
		if (other->file.inode == use->file.inode &&
		    other->file.device == use->file.device &&
		    other->from == use->from && other->to == use->to) {
			use->start = other->start;
			return true;
		}
	}
	use->start =
		mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, (off_t)use->from);
	if (use->start == MAP_FAILED)
		return false;
	if (!mlock2(use->start, bytes, MLOCK_ONFAULT))
		return true;
	munmap(use->start, bytes);
	return false;
}

static bool lock_range(struct mark_mirror_owner owner, int fd,
		       const struct mark_maps *theirs, uint64_t file_bytes)
{
	const uint64_t file_end = roundup(file_bytes, mark_page_size());
	const uint64_t end = MIN(theirs->offset + theirs->bytes, file_end);
	struct use *use;
	bool found;

	if (end <= theirs->offset)
		return true;
	use = malloc(sizeof(*use));
	if (!use)
		return false;
	*use = (struct use){
		.owner = owner,
		.file = theirs->file,
		.from = theirs->offset - theirs->offset % largest_folio(),
		.to = MIN(roundup(end, largest_folio()), file_end),
	};
	pthread_mutex_lock(&lock);
	found = find_mirror(use, fd);
	if (found) {
		use->next = uses;
		uses = use;
		found = !madvise(use->start + (theirs->offset - use->from),
				 end - theirs->offset, MADV_POPULATE_READ);
	} else {
		free(use);
	}
	pthread_mutex_unlock(&lock);
	return found;
}

bool mark_mirror_lock(struct mark_mirror_owner owner, pid_t tid,
		      const struct mark_maps *theirs)
{
	const uintptr_t start = (uintptr_t)theirs->start;
	int fd = mark_maps_open_file(tid, start, start + theirs->bytes,
				     theirs->name, theirs->file.inode);
	struct statfs system;
	struct stat file;
	bool locked;

	if (fd < 0)
		return false;
	/* Huge pages are never evicted, and a mirror would reserve as many again. */
	locked = !fstatfs(fd, &system) && !fstat(fd, &file) &&
		 (system.f_type == HUGETLBFS_MAGIC ||
		  lock_range(owner, fd, theirs, file.st_size));
	close(fd);
	return locked;
}

static bool is_in_use(const char *start)
{
	const struct use *use = uses;

	while (use && use->start != start)
		use = use->next;
	return use;
}

void mark_mirror_unlock(struct mark_mirror_owner kept)
{
	pthread_mutex_lock(&lock);
	for (struct use **link = &uses, *use; (use = *link);) {
		if (use->owner.pid != kept.pid ||
		    use->owner.attempt == kept.attempt) {
			link = &use->next;
			continue;
		}
		*link = use->next;
		if (!is_in_use(use->start))
			munmap(use->start, use->to - use->from);
		free(use);
	}
	pthread_mutex_unlock(&lock);
}
