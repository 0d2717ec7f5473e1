/* SPDX-License-Identifier: GPL-2.0-only */
/* A caller's list of address ranges, copied and checked. */
#ifndef MARKPOOL_EXTENTS_H
#define MARKPOOL_EXTENTS_H

#include <linux/markpool.h>

/**
 * struct markpool_extents - Ranges of whole pages
 * @ranges: Sorted, and apart.
 * @count: How many there are.
 */
struct markpool_extents {
	struct markpool_extent *ranges;
	u32 count;
};

int markpool_extents_create(struct markpool_extents *extents, u64 address,
			    u32 count);
bool markpool_extents_cut(const struct markpool_extents *extents,
			  unsigned long start, unsigned long *end);
void markpool_extents_destroy(struct markpool_extents *extents);

#endif /* MARKPOOL_EXTENTS_H */
