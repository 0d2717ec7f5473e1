// SPDX-License-Identifier: GPL-2.0-only
/* A caller's list of address ranges, copied and checked. */
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "extents.h"
#include "limits.h"

static int extents_check(const struct markpool_extents *extents)
{
	u64 end = 0;

	for (u32 i = 0; i < extents->count; i++) {
		const struct markpool_extent *range = &extents->ranges[i];

		if (range->address < end || !range->bytes ||
		    !PAGE_ALIGNED(range->address | range->bytes))
			return -EINVAL;
		if (check_add_overflow(range->address, range->bytes, &end))
			return -EOVERFLOW;
		cond_resched();
	}
	return 0;
}

/**
 * markpool_extents_create() - Copy a list from the caller
 * @extents: Receives it. Pair this with markpool_extents_destroy().
 * @address: Where the caller has it.
 * @count: Its length.
 *
 * Return: 0, -EFAULT, -EINVAL, -EOVERFLOW or -ENOMEM.
 */
int markpool_extents_create(struct markpool_extents *extents, u64 address,
			    u32 count)
{
	int err;

	if (address > ULONG_MAX)
		return -EFAULT;
	if (count > MARKPOOL_EXTENTS_MAX)
		return -EINVAL;
	extents->count = count;
	extents->ranges =
		vmemdup_user(u64_to_user_ptr(address),
			     array_size(count, sizeof(*extents->ranges)));
	if (IS_ERR(extents->ranges))
		return PTR_ERR(extents->ranges);
	err = extents_check(extents);
	if (err)
		markpool_extents_destroy(extents);
	return err;
}

/**
 * markpool_extents_cut() - Cut a range where it first enters or leaves an extent
 * @extents: The list.
 * @start: The start of the range.
 * @end: Its end, which this may lower.
 *
 * Return: Whether what is left of the range lies in an extent.
 */
bool markpool_extents_cut(const struct markpool_extents *extents,
			  unsigned long start, unsigned long *end)
{
	const struct markpool_extent *range;
	u32 low = 0, high = extents->count;
	bool inside;

	while (low < high) {
		u32 middle = (low + high) / 2;

		range = &extents->ranges[middle];
		if (range->address + range->bytes > start)
			high = middle;
		else
			low = middle + 1;
	}
	if (low == extents->count)
		return false;
	range = &extents->ranges[low];
	inside = range->address <= start;
	*end = min_t(u64, *end, range->address + (inside ? range->bytes : 0));
	return inside;
}

void markpool_extents_destroy(struct markpool_extents *extents)
{
	kvfree(extents->ranges);
}
