/* SPDX-License-Identifier: GPL-2.0-only */
/* Naming the mapping that a fault touched. */
#ifndef MARKPOOL_PROFILE_TOUCHED_H
#define MARKPOOL_PROFILE_TOUCHED_H

#include <common/calltree.h>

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

/* Steps down from @node through the mapping, with more @flags, and its name. */
static inline u32 markpool_touched_step(const struct markpool_touched *touched,
					struct markpool_tree *tree, u32 node,
					u32 flags)
{
	node = markpool_tree_child(tree, node,
				   MARKPOOL_FRAME(MARKPOOL_KIND_MAPPING,
						  touched->mapping | flags));
	return markpool_tree_text(tree, node, touched->name,
				  sizeof(touched->name));
}

/* Adds the notes of the first fault at @node, which touched @address. */
static inline void markpool_touched_note(const struct markpool_touched *touched,
					 struct markpool_tree *tree, u32 node,
					 u64 address)
{
	markpool_tree_note(tree, node, MARKPOOL_NOTE_TOUCHED, address);
	markpool_tree_note(tree, node, MARKPOOL_NOTE_EXTENT, touched->extent);
}

#endif /* MARKPOOL_PROFILE_TOUCHED_H */
