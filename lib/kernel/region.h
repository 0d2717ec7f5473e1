/* SPDX-License-Identifier: MIT */
/* Regions: the pages under a pool, from the module or without it. */
#ifndef MARK_KERNEL_REGION_H
#define MARK_KERNEL_REGION_H

#include <mark/pool.h>
#include <unistd.h>

/**
 * struct mark_region - Zeroed pages
 * @base: The first of them.
 * @size: Their bytes.
 * @header: How many bytes at the start no seal touches: whole pages.
 * @guarantees: The &enum mark_guarantee bits that held when it was made.
 * @epoch: When it was made or last grew, on a clock that forks and process
 *	seals advance. 0 for a caller's buffer.
 * @allowance: How large it may grow before the limits are read again.
 * @intended: The size that it is growing to, or last grew to.
 * @freezable: Whether mark_region_freeze() stops its growth.
 * @read_only: Whether it is write-sealed.
 *
 * A pool in its caller's buffer has one too, from mark_region_borrow(). Every
 * int result here is 0 or a negative errno, with mark_last_error() set.
 * Nothing here calls malloc.
 */
struct mark_region {
	char *base;
	size_t size;
	size_t header;
	unsigned int guarantees;
	unsigned int epoch;
	size_t allowance;
	size_t intended;
	bool freezable;
	bool read_only;
};

static inline size_t mark_page_size(void)
{
	return getpagesize();
}

/*
 * Makes a resident region of @size, rounded up to whole pages. Of @flags it
 * reads MARK_POOL_PINNED.
 */
int mark_region_create(struct mark_region *region, const char *name,
		       size_t size, size_t header, unsigned int flags);

/* Describes a caller's buffer, which is never unmapped or trimmed. */
int mark_region_borrow(struct mark_region *region, void *buffer, size_t size,
		       unsigned int flags);

/*
 * A growing region is plain anonymous memory, faulted in on first use, that
 * starts far from other mappings and extends upward in place, by whole pages.
 * It stops, with ENOMEM, at the data and address-space limits, and where using
 * all of it would exhaust the cgroup's memory or the machine's.
 */
int mark_region_create_growing(struct mark_region *region, size_t size,
			       size_t header);
int mark_region_grow(struct mark_region *region, size_t bytes);

/* Another growing region, in the space that @first has to grow into. */
int mark_region_create_beyond(struct mark_region *region,
			      const struct mark_region *first, size_t offset,
			      size_t size);

/* In the child of a fork, completes a growth that another thread had begun. */
void mark_region_finish_growth(struct mark_region *region);

/*
 * From now on regions grow as far as the kernel lets them, and no limit is read.
 * Programs expect that of malloc(): they ask for more than they will touch.
 */
void mark_region_overcommit(void);

/* While @frozen, no freezable region grows. */
void mark_region_freeze(bool frozen);
bool mark_region_is_frozen(const struct mark_region *region);

/* No region is frozen for a thread for which @spares, if not NULL, is true. */
void mark_region_spare(bool (*spares)(void));

/*
 * While @holding, what a region gains is brought in at once, and pinned or locked
 * if the limit allows. No region then overcommits.
 */
void mark_region_hold_growth(bool holding);

/*
 * Applies @seals, and gives back the whole pages among the @unused_bytes at
 * @unused. Seals that are already in force are no error, and a failure changes
 * nothing.
 */
int mark_region_seal(struct mark_region *region, unsigned int seals,
		     char *unused, size_t unused_bytes);

/* Notes that a process seal gave @guarantees to all the regions there are. */
void mark_regions_held(unsigned int guarantees);

/* The guarantees that hold now, in this process. Makes no system call. */
unsigned int mark_region_guarantees(const struct mark_region *region);

/* @region may itself lie in the pages that this unmaps. */
void mark_region_destroy(struct mark_region *region);

#endif /* MARK_KERNEL_REGION_H */
