// SPDX-License-Identifier: MIT
/* Naming what is wrong with a pointer. */
#include "heap/fat/fat_block.h"

/* How often to start again on a list that its thread keeps changing. */
#define WALKS 100

bool mark_fat_contains(const struct heap *heap, const void *block)
{
	return contains(to_fat(heap), block);
}

bool mark_fat_is_listed(const struct fat *fat,
			const struct mark_heap_link *block, size_t cls)
{
	size_t offset = offset_of(fat, block);
	uint32_t entry =
		contains(fat, block) ? mark_heap_entry(fat->map, offset) : 0;

	return (uint8_t)entry == cls && starts_block(entry, offset) &&
	       mark_heap_is_marked(block, fat->key);
}

void mark_fat_reject(const struct fat *fat, const void *block)
{
	size_t granule = offset_of(fat, block) / GRANULE;

	mark_heap_reject(
		&fat->heap, block,
		contains(fat, block) && granule / 64 < fat_load(fat->top) &&
			free_granules(fat, granule / 64) & bit_at(granule));
}

/* This may read another thread's list, and follows only links that are sound. */
static bool list_has(const struct fat *fat, const struct mark_heap_bin *bin,
		     size_t cls, const struct mark_heap_link *block)
{
	for (int walk = 0; walk < WALKS; walk++) {
		const struct mark_heap_link *at = MARK_READ(bin->head);

		for (int i = 0;
		     i < LIST_MAX && mark_fat_is_listed(fat, at, cls); i++) {
			if (at == block)
				return true;
			at = MARK_READ(at->next);
		}
		if (!at)
			break;
	}
	return false;
}

/*
 * Memory that was once a free block keeps the mark, and a correct program can copy
 * such bytes, which it never wrote, back to where they came from. So a mark is
 * not proof, and the block must be found in a cache or among its slab's free bits.
 */
void mark_fat_reject_if_free(const struct fat *fat,
			     const struct mark_heap_link *block, uint32_t entry)
{
	size_t offset = offset_of(fat, block), cls = (uint8_t)entry;
	size_t index = block_index(entry, offset, mark_fat_classes[cls].magic);
	struct mark_heap_group own = class_group_of(entry, offset);
	bool found = false;

	for (size_t i = fat_load(fat->caches_used); !found && i--;) {
		const struct mark_heap_bin *bin =
			&cache_at(fat, i)->fast.bins[cls];
		struct mark_heap_group group = bin_group(bin);

		found = (group.first == own.first && group.bits & own.bits) ||
			list_has(fat, bin, cls, block);
	}
	if (found ||
	    fat_load(slab_words(fat, slab_granule(entry, offset))[index / 64]) &
		    bit_at(index))
		mark_heap_reject(&fat->heap, block, true);
}
