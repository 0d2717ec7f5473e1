// SPDX-License-Identifier: MIT
/* Reading a fat heap while others use it: its statistics and its invariants. */
#include "heap/fat/fat_hint.h"

#include "heap/fat/fat_block.h"
#include "heap/heap_list.h"

/* Other threads can make a record look wrong, but not this often in a row. */
#define CONFIRMATIONS 1000

/* These reads are in no order: a block on the move may count twice, or not at all. */
static size_t held_through(const struct cache *cache)
{
	size_t bytes = MARK_READ(cache->taken);

	if (!MARK_READ(cache->open))
		return bytes;
	for (size_t cls = 1; cls < MARK_HEAP_CLASSES; cls++) {
		const struct mark_heap_bin *bin = &cache->fast.bins[cls];
		size_t count = (size_t)MARK_READ(cache->policies[cls].limit) -
			       MARK_READ(bin->counts) / MARK_HEAP_ROOM;
		uint64_t bits = MARK_READ(bin->bits);

		if (bits)
			count += bits_count(bits);
		bytes -= count * mark_fat_classes[cls].size;
	}
	return bytes;
}

static size_t largest_free(struct fat *fat)
{
	size_t granules = mark_fat_largest_hole(fat), rank = RANKS - 1;
	size_t cls = MARK_HEAP_CLASSES - 1;

	/* A shorter hole is found by its rank. */
	if (granules >= 64)
		return granules * GRANULE;
	while (rank && !fat_load(fat->roots[SET_RANKS + rank]))
		rank--;
	if (length_of_rank(rank) * GRANULE > MARK_HEAP_CLASS_MAX)
		return length_of_rank(rank) * GRANULE;
	/* A block that has a class needs a slab, which may be longer than it is. */
	while (cls && !fat_load(fat->roots[cls]) &&
	       mark_fat_classes[cls].granules > length_of_rank(rank))
		cls--;
	return mark_fat_classes[cls].size;
}

void mark_fat_stats(struct heap *heap, struct mark_pool_stats *stats)
{
	struct fat *fat = to_fat(heap);
	size_t used, space, caches;

	if (mark_is_forking)
		mark_heaps_catch_up();
	used = fat_load(fat->taken);
	caches = fat_load(fat->caches_used);
	for (size_t i = 0; i < caches; i++)
		used += held_through(cache_at(fat, i));
	space = fat_load(fat->end) * SEGMENT - fat->first * GRANULE;
	stats->size = fat_load(fat->usage.size);
	stats->overhead = stats->size - space;
	stats->used = (ptrdiff_t)used < 0 ? 0 : fat_min(used, space);
	stats->largest_free = largest_free(fat);
	stats->peak = fat_load(fat->usage.peak);
}

static const char *slab_fault(const struct fat *fat, size_t granule,
			      uint32_t entry)
{
	const struct fat_class *shape = &mark_fat_classes[(uint8_t)entry];

	for (size_t i = 0; i < shape->mapped; i++)
		if (fat_load(fat->map[granule + i]) != entry)
			return "a slab is missing from the map";
	for (size_t i = 0; i < SLAB_WORDS; i++)
		if (fat_load(slab_words(fat, granule)[i]) & ~shape->full[i])
			return "a slab has free blocks past its end";
	return NULL;
}

/* Returns what is wrong with whatever starts at @granule, or NULL. */
static const char *object_fault(const struct fat *fat, size_t granule)
{
	uint32_t entry = fat_load(fat->map[granule]);
	size_t cls = (uint8_t)entry, length;

	if (cls >= MARK_HEAP_CLASSES)
		return "unknown class";
	if (!cls || entry != slab_entry(granule, cls)) {
		for (size_t i = 0; i < SLAB_WORDS; i++)
			if (fat_load(slab_words(fat, granule)[i]))
				return "free blocks where no slab is";
		if (cls)
			return NULL;
	}
	length = cls ? mark_fat_classes[cls].granules : entry >> 8;
	if (length && granule + length > fat_load(fat->top) * 64)
		return "impossible length";
	for (size_t at = granule; at < granule + length; at++) {
		uint32_t other = fat_load(fat->map[at]);

		if (free_granules(fat, at / 64) & bit_at(at))
			return "memory is both free and in use";
		if (at > granule && other && (other != entry || !cls))
			return "two blocks overlap";
	}
	return cls ? slab_fault(fat, granule, entry) : NULL;
}

static const char *granule_fault(const struct fat *fat, size_t granule)
{
	size_t segment = granule / 64;

	if (granule % 64 == 0 && fat_load(*free_word(fat, segment)) &&
	    fat_load(chunk_of(fat, segment)->empty) & bit_at(segment))
		return "a segment is free twice over";
	return object_fault(fat, granule);
}

static bool list_is_sound(const struct fat *fat,
			  const struct mark_heap_bin *bin, size_t cls)
{
	size_t count = 0;

	for (const struct mark_heap_link *block = bin->head; block;
	     block = block->next)
		if (!mark_fat_is_listed(fat, block, cls) || ++count > LIST_MAX)
			return false;
	return true;
}

static int check_own_cache(struct fat *fat)
{
	const struct cache *cache = own_cache(fat);

	for (size_t cls = 1; cache && cls < MARK_HEAP_CLASSES; cls++)
		if (!list_is_sound(fat, &cache->fast.bins[cls], cls))
			return mark_heap_unsound(&fat->heap,
						 cache->fast.bins[cls].head,
						 "broken free list in a cache");
	return 0;
}

/* Memory that is in no record is not a fault: a thread in a call may have it. */
int mark_fat_check(struct heap *heap)
{
	struct fat *fat = to_fat(heap);
	size_t top;

	if (mark_is_forking)
		mark_heaps_catch_up();
	top = fat_load(fat->top);
	if (top > fat_load(fat->end))
		return mark_heap_unsound(heap, heap, "the top is out of range");
	for (size_t granule = 0; granule < top * 64; granule++) {
		const char *fault = granule_fault(fat, granule);

		for (int i = 0; fault && i < CONFIRMATIONS; i++)
			fault = granule_fault(fat, granule);
		if (fault)
			return mark_heap_unsound(
				heap, granule_address(fat, granule), fault);
	}
	return check_own_cache(fat);
}
