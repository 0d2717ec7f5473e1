// SPDX-License-Identifier: MIT
/* Address ranges for binary search. */
#include "symbols/ranges.h"

#include "model.h"

GArray *ranges_new(void)
{
	return g_array_new(false, false, sizeof(struct range));
}

static int compare_ranges(const void *a, const void *b)
{
	const struct range *left = a, *right = b;

	return compare(left->start, right->start) ?:
		       compare(right->rank, left->rank);
}

void ranges_sort(GArray *ranges)
{
	g_array_sort(ranges, compare_ranges);
}

const struct range *ranges_find(const GArray *ranges, uint64_t address)
{
	const struct range *all = (const struct range *)ranges->data;
	size_t low = 0, high = ranges->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < all[low - 1].end ? &all[low - 1] : NULL;
}
