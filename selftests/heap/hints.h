/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the fat heap's hints, while no thread is inside a call. */
#ifndef SELFTESTS_HEAP_HINTS_H
#define SELFTESTS_HEAP_HINTS_H

#include "heap/fat/fat_hint.h"

static inline bool is_hinted(struct fat *fat, size_t set, size_t segment)
{
	return hint_members(fat, set, segment / 64) &&
	       (set >= SET_HOLES ||
		chunk_of(fat, segment)->hint[set] & bit_at(segment)) &&
	       fat->zones[segment / 4096].hint[set] & bit_at(segment / 64) &&
	       fat->roots[set] & bit_at(segment / 4096) &&
	       (!is_rank(set) || fat->ranks & bit_at(set - SET_RANKS));
}

#endif /* SELFTESTS_HEAP_HINTS_H */
