// SPDX-License-Identifier: MIT
/*
 * Emptying caches, and what a call does before it fails.
 *
 * A thread uses its cache with no atomic step, so no other can empty it while it
 * lives. A call that finds no room gives back what it can reach, which is its own
 * cache and those of threads that have ended, and searches once more. It has a
 * budget for that, and makes no system call.
 */
#include "heap/fat/fat.h"

#include <limits.h>

/*
 * Budgets and costs, in instructions. A run has less, as its search takes more;
 * but one that is dear to fill may spend in proportion to its size.
 */
#define BUDGET_FOR_CLASS 42000
#define BUDGET_FOR_RUN 24000
#define LONG_RUN ((size_t)1 << 20)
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

static void close_abandoned(struct fat *fat, long *budget)
{
	size_t count = fat_load(fat->caches_used);

	for (size_t i = 0; i<count && * budget> 0; i++) {
		*budget -= COST_OF_CACHE;
		if (MARK_READ(cache_at(fat, i)->open) &&
		    mark_fat_borrow_index(i)) {
			close_cache(cache_at(fat, i), budget);
			mark_fat_return_index(i);
		}
	}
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

static long budget_for(size_t bytes, size_t align)
{
	if (heap_aligned_size(bytes, align) <= MARK_HEAP_CLASS_MAX)
		return BUDGET_FOR_CLASS;
	return bytes < LONG_RUN ? BUDGET_FOR_RUN : (long)bytes / 2;
}

void *mark_fat_last_resort(struct fat *fat, size_t bytes, size_t align,
			   bool zero)
{
	struct cache *cache = own_cache(fat);
	long budget;
	int type;

	if (bytes > fat_load(fat->end) * SEGMENT)
		return NULL;
	budget = budget_for(bytes, align);
	/* Cancelled halfway, this would keep an index for good. */
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	if (cache && cache->open) {
		cache->starved = true;
		fat_store(cache->fast.span, 0);
		drain(cache, &budget);
	}
	if (fat->heap.shared)
		close_abandoned(fat, &budget);
	pthread_setcanceltype(type, NULL);
	return search(fat, bytes, align, zero);
}
