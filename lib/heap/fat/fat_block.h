/* SPDX-License-Identifier: MIT */
/* Telling a block that the program holds from any other pointer. */
#ifndef MARK_HEAP_FAT_BLOCK_H
#define MARK_HEAP_FAT_BLOCK_H

#include "heap/fat/fat.h"

/* A list that is damaged, or changing, may have a cycle. None is this long. */
#define LIST_MAX 4096

#pragma GCC visibility push(hidden)

/* Whether @block, any pointer at all, is a block of @cls with a sound mark. */
bool mark_fat_is_listed(const struct fat *fat,
			const struct mark_heap_link *block, size_t cls);

MARK_COLD MARK_NORETURN void mark_fat_reject(const struct fat *fat,
					     const void *block);

/* For a block that has a mark: dies if it is free, and not just made to look so. */
MARK_COLD void mark_fat_reject_if_free(const struct fat *fat,
				       const struct mark_heap_link *block,
				       uint32_t entry);

#pragma GCC visibility pop

MARK_INLINE bool contains(const struct fat *fat, const void *block)
{
	size_t offset = offset_of(fat, block);

	return offset >= fat->first * GRANULE &&
	       offset < fat_load(fat->end) * SEGMENT;
}

/* Whether a block of a slab starts at @offset, whose entry is @entry. */
MARK_INLINE bool starts_block(uint32_t entry, size_t offset)
{
	size_t cls = (uint8_t)entry;

	return cls && mark_heap_starts_block(entry, offset,
					     mark_fat_classes[cls].magic);
}

/*
 * The map's entry for @block. Dies unless the program holds it. The entry was
 * written before the block was handed out, and stays, so any order will do.
 */
MARK_INLINE uint32_t held_entry(const struct fat *fat, const void *block)
{
	size_t offset = offset_of(fat, block);
	uint32_t entry;

	if (mark_unlikely(!contains(fat, block)))
		mark_fat_reject(fat, block);
	entry = mark_heap_entry(fat->map, offset);
	if (mark_unlikely((uint8_t)entry ? !starts_block(entry, offset) :
					   !entry || offset % GRANULE))
		mark_fat_reject(fat, block);
	if ((uint8_t)entry &&
	    mark_unlikely(mark_heap_looks_free(block, fat->key)))
		mark_fat_reject_if_free(fat, block, entry);
	return entry;
}

#endif /* MARK_HEAP_FAT_BLOCK_H */
