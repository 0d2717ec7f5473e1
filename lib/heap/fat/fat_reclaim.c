// SPDX-License-Identifier: MIT
/*
 * Emptying caches, and what a call does before it fails.
 *
 * A thread uses its cache with no atomic step, so no other can empty it while it
 * lives. A call that finds no room gives back what it can reach, which is its own
 * cache and those of threads that have ended, and searches once more. It has a
 * budget for that, and makes no system call.
 *
 * Full caches take twenty such budgets to empty, and may be all that keeps a long
 * run from an empty heap. So a long run gets more, unless held blocks are seen to
 * be in its way too.
 */
#include "heap/fat/fat.h"

#include <limits.h>

/* Budgets and costs, in instructions. A run has less, as its search takes more. */
#define BUDGET_FOR_CLASS 42000
#define BUDGET_FOR_RUN 24000
#define BUDGET_FOR_PLACE 14000
#define LONG_RUN ((size_t)1 << 20)
#define COST_OF_LINK 14
#define COST_OF_LOOK 30
#define COST_OF_COUNT 150
#define COST_OF_CACHE 25
#define COST_OF_BIN 12
#define COST_OF_BLOCK 45
#define COST_OF_GROUP 130
#define COST_OF_SLAB 350

static void give_group(struct cache *cache, struct mark_heap_bin *bin,
		       long *budget)
{
	struct mark_heap_group group = bin_group(bin);

	if (!group.bits)
		return;
	MARK_WRITE(bin->bits, 0);
	cache_give(cache, bin, group);
	*budget -= COST_OF_GROUP;
	if (!slab_lives(cache->fat, group))
		*budget -= COST_OF_SLAB;
}

/* Each block passes through the group, so that neighbours go back together. */
static void drain_bin(struct cache *cache, struct mark_heap_bin *bin,
		      long *budget)
{
	const struct fat *fat = cache->fat;

	for (; bin->head && *budget > 0; *budget -= COST_OF_BLOCK) {
		struct mark_heap_link *block = bin->head;
		size_t offset = offset_of(fat, block);
		struct mark_heap_group own;

		if (!mark_heap_is_marked(block, fat->key))
			mark_heap_damaged(fat->heap.name, block);
		own = mark_heap_group_of(mark_heap_entry(fat->map, offset),
					 offset, bin->magic,
					 mark_heap_bin_units(bin));
		if (own.first != bin->first)
			give_group(cache, bin, budget);
		bin->head = block->next;
		mark_heap_bin_add_room(bin, 1);
		own.bits |= bin->bits;
		bin_set_group(bin, own);
	}
	give_group(cache, bin, budget);
}

/* Large blocks go first, as they free the most. Returns whether it is empty. */
static bool drain(struct cache *cache, long *budget)
{
	for (size_t cls = MARK_HEAP_CLASSES - 1; cls && *budget > 0; cls--) {
		drain_bin(cache, &cache->fast.bins[cls], budget);
		*budget -= COST_OF_BIN;
	}
	return *budget > 0;
}

/* The next thread that gets its index will open it again. */
static void close_cache(struct cache *cache, long *budget)
{
	if (!cache || !cache->open || !drain(cache, budget))
		return;
	close_gates(cache);
	MARK_WRITE(cache->open, false);
}

void mark_fat_drain_own(struct fat *fat)
{
	struct cache *cache = own_cache(fat);

	if (cache && cache->open)
		drain(cache, &(long){ LONG_MAX });
}

void mark_fat_close_own(struct fat *fat)
{
	close_cache(own_cache(fat), &(long){ LONG_MAX });
}

/* Keeps new threads from cache @index, if it has blocks and its thread has ended. */
static bool borrow_cache(const struct fat *fat, size_t index, long *budget)
{
	*budget -= COST_OF_CACHE;
	return fat->heap.shared && MARK_READ(cache_at(fat, index)->open) &&
	       mark_fat_borrow_index(index);
}

static void close_abandoned(struct fat *fat, long *budget)
{
	size_t count = fat_load(fat->caches_used);

	for (size_t i = 0; *budget > 0 && i < count; i++) {
		if (borrow_cache(fat, i, budget)) {
			close_cache(cache_at(fat, i), budget);
			mark_fat_return_index(i);
		}
	}
}

/* How many blocks @cache has of the slab whose entry in the map is @entry. */
static size_t count_cached(const struct fat *fat, const struct cache *cache,
			   uint32_t entry, long *budget)
{
	const struct mark_heap_bin *bin = &cache->fast.bins[(uint8_t)entry];
	struct mark_heap_group group = bin_group(bin);
	size_t count = 0;

	if (mark_heap_entry(fat->map, group_offset(group)) == entry)
		count = bits_count(group.bits);
	for (const struct mark_heap_link *block = bin->head;
	     block && *budget > 0; block = block->next) {
		if (!mark_heap_is_marked(block, fat->key))
			mark_heap_damaged(fat->heap.name, block);
		count += mark_heap_entry(fat->map, offset_of(fat, block)) ==
			 entry;
		*budget -= COST_OF_LINK;
	}
	return count;
}

/* Whether the slab at @granule is seen to have a block that this call cannot free. */
static bool slab_stays(const struct fat *fat, size_t granule, uint32_t entry,
		       long *budget)
{
	size_t caches = fat_load(fat->caches_used), found = 0;

	*budget -= COST_OF_COUNT;
	for (size_t i = 0; i < SLAB_WORDS; i++)
		found += bits_count(fat_load(slab_words(fat, granule)[i]));
	for (size_t i = 0; *budget > 0 && i < caches; i++) {
		const struct cache *cache = cache_at(fat, i);
		bool borrowed = borrow_cache(fat, i, budget);

		if (borrowed || cache == own_cache(fat))
			found += count_cached(fat, cache, entry, budget);
		if (borrowed)
			mark_fat_return_index(i);
	}
	return *budget > 0 && found < mark_fat_classes[(uint8_t)entry].capacity;
}

/* The first granule from @low to @high that is seen to stay in use, or NOWHERE. */
static size_t first_staying(const struct fat *fat, size_t low, size_t high,
			    long *budget)
{
	for (size_t at = low; *budget > 0 && at < high;
	     *budget -= COST_OF_LOOK) {
		uint64_t free = free_granules(fat, at / 64) >> at % 64;
		uint32_t entry = fat_load(fat->map[at]);
		size_t cls = (uint8_t)entry;

		if (free & 1) {
			at += bits_low_run(free);
		} else if (cls) {
			at = slab_granule(entry, at * GRANULE);
			if (slab_stays(fat, at, entry, budget))
				return at;
			at += mark_fat_classes[cls].granules;
		} else if (entry || ++at > low + 64) {
			/* The end of a slab may have no entries, but is shorter. */
			return at;
		}
	}
	return NOWHERE;
}

/*
 * Tries the places for a run of @count from the end of the heap down, and returns
 * whether it finds one in which it sees nothing that stays. This only steers the
 * effort, so it may be wrong either way.
 */
static bool caches_hinder(const struct fat *fat, size_t count, long *budget)
{
	size_t high = fat_load(fat->end) * 64, top = fat_load(fat->top) * 64;

	while (high >= fat->first + count && *budget > BUDGET_FOR_PLACE) {
		high = first_staying(fat, high - count, fat_min(high, top),
				     budget);
		if (high == NOWHERE)
			return true;
	}
	return false;
}

/* Whether a hint may have been missing at some time since @before was read. */
static bool hints_in_doubt(struct fat *fat, uint64_t before)
{
	return (uint32_t)before || fat_load(fat->clearing) != before;
}

static void *search(struct fat *fat, size_t bytes, size_t align, bool zero)
{
	uint64_t before = fat_load(fat->clearing);
	void *block = mark_fat_attempt(fat, bytes, align, zero, EFFORT_WIDE);

	if (!block && hints_in_doubt(fat, before))
		block = mark_fat_attempt(fat, bytes, align, zero,
					 EFFORT_THOROUGH);
	return block;
}

static long budget_for(const struct fat *fat, size_t bytes, size_t align)
{
	long budget = BUDGET_FOR_RUN;

	if (heap_aligned_size(bytes, align) <= MARK_HEAP_CLASS_MAX)
		return BUDGET_FOR_CLASS;
	if (bytes >= LONG_RUN &&
	    caches_hinder(fat, granules_for(bytes), &budget))
		return (long)bytes / 2;
	return budget;
}

void *mark_fat_last_resort(struct fat *fat, size_t bytes, size_t align,
			   bool zero)
{
	struct cache *cache = own_cache(fat);
	long budget;
	int type;

	if (bytes > fat_load(fat->end) * SEGMENT)
		return NULL;
	/* Cancelled halfway, this would keep an index for good. */
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	budget = budget_for(fat, bytes, align);
	if (cache && cache->open) {
		cache->starved = true;
		fat_store(cache->fast.span, 0);
		drain(cache, &budget);
	}
	close_abandoned(fat, &budget);
	pthread_setcanceltype(type, NULL);
	return search(fat, bytes, align, zero);
}
