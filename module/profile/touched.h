/* SPDX-License-Identifier: GPL-2.0-only */
/* Naming the mapping that a fault touched. */
#ifndef MARKPOOL_PROFILE_TOUCHED_H
#define MARKPOOL_PROFILE_TOUCHED_H

#include <linux/types.h>

/**
 * struct markpool_touched - A mapping, as a call tree describes it
 * @extent: Its length.
 * @mapping: An enum markpool_mapping, with MARKPOOL_MAPPING_* flags.
 * @name: Its file's name, cut to fit; or empty.
 */
struct markpool_touched {
	u64 extent;
	u32 mapping;
	char name[84];
};

void markpool_touched_describe(struct markpool_touched *touched,
			       unsigned long address);

#endif /* MARKPOOL_PROFILE_TOUCHED_H */
