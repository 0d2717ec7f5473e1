// SPDX-License-Identifier: MIT
/* The operations on hints that are too rare to inline. */
#include "heap/fat/fat_hint.h"

void mark_fat_unhint_chunk(struct fat *fat, size_t set, size_t chunk)
{
	hint_remove_chunk(fat, set, chunk);
}

size_t mark_fat_hint_scan(const struct fat *fat, size_t set)
{
	size_t top = fat_load(fat->top);

	for (size_t chunk = 0; chunk * 64 < top; chunk++) {
		uint64_t segments = hint_members(fat, set, chunk);

		if (segments)
			return chunk * 64 + bit_lowest(segments);
	}
	return NOWHERE;
}
