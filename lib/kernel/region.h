/* SPDX-License-Identifier: MIT */
/* Regions: the pages under a pool, from the module or without it. */
#ifndef MARK_KERNEL_REGION_H
#define MARK_KERNEL_REGION_H

#include <mark/pool.h>

/**
 * struct mark_region - Zeroed, resident pages
 * @base: The first of them.
 * @size: Their bytes.
 * @guarantees: The &enum mark_guarantee bits that held when it was made.
 * @owner: The process that mapped it, or 0 for a caller's buffer. Pins and
 *	locks do not pass to a child.
 * @allowance: How large it may grow before the limits are read again.
 * @freezable: Whether mark_region_freeze() stops its growth.
 *
 * A pool in its caller's buffer has one too, from mark_region_borrow(). Every
 * int result here is 0 or a negative errno, with mark_last_error() set.
 */
struct mark_region {
	char *base;
	size_t size;
	unsigned int guarantees;
	int owner;
	size_t allowance;
	bool freezable;
};

/* The bytes from @start up to, but not including, @end. */
struct mark_span {
	char *start;
	char *end;
};

size_t mark_page_size(void);

/* Rounds @size up to whole pages. Of @flags it reads MARK_POOL_PINNED. */
int mark_region_create(struct mark_region *region, const char *name,
		       size_t size, unsigned int flags);

/* Describes a caller's buffer, which is never unmapped or trimmed. */
int mark_region_borrow(struct mark_region *region, void *buffer, size_t size,
		       unsigned int flags);

/*
 * A growing region is plain anonymous memory, faulted in on first use, that
 * starts far from other mappings and extends upward in place. It stops, with
 * ENOMEM, at the data, address-space and cgroup limits.
 */
int mark_region_create_growing(struct mark_region *region, size_t size);
int mark_region_grow(struct mark_region *region, size_t bytes);

/* While @frozen, no freezable region grows. */
void mark_region_freeze(bool frozen);

/*
 * Applies @seals. MARK_SEAL_ALLOC gives back the whole pages in @unused.
 * MARK_SEAL_WRITE protects @contents, which must be whole pages. Seals that
 * are already in force are no error.
 */
int mark_region_seal(struct mark_region *region, unsigned int seals,
		     struct mark_span contents, struct mark_span unused);

/* The guarantees that hold now, in this process. */
unsigned int mark_region_guarantees(const struct mark_region *region);

/* @region may itself lie in the pages that this unmaps. */
void mark_region_destroy(struct mark_region *region);

#endif /* MARK_KERNEL_REGION_H */
