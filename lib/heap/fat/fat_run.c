// SPDX-License-Identifier: MIT
/* Runs of granules in use: their counters, and the large blocks made of them. */
#include "heap/fat/fat_hint.h"

/*
 * The margin is for the tables, and for the quarter that is never cached, which
 * in turn is room for threads that run in another order.
 */
#define SUGGESTED_PER_SEGMENT (SEGMENT + SEGMENT / 8 * 3)
#define SUGGESTED_SPARE (2 * SEGMENT)

void mark_fat_note_top(struct fat *fat, size_t top)
{
	size_t suggested =
		fat_max(top * SUGGESTED_PER_SEGMENT + SUGGESTED_SPARE,
			MARK_HEAP_FAT_MIN);
	struct mark_usage *published;

	fat_raise(&fat->usage.suggested, suggested);
	published = fat_load(fat->published);
	if (published)
		fat_raise(&published->suggested, suggested);
}

/* Others raise a counter and then read the pointer, so no change is missed. */
void mark_fat_publish(struct heap *heap, struct mark_usage *usage)
{
	struct fat *fat = to_fat(heap);

	*usage = (struct mark_usage){};
	fat_store(fat->published, usage);
	fat_raise(&usage->size, fat_load(fat->usage.size));
	fat_raise(&usage->peak, fat_load(fat->usage.peak));
	fat_raise(&usage->suggested, fat_load(fat->usage.suggested));
}

void mark_fat_use(struct fat *fat, size_t granule, size_t count)
{
	size_t bytes = (fat_add(fat->in_use, count) + count) * GRANULE;

	if (fat_raise(&fat->usage.peak, bytes)) {
		struct mark_usage *published = fat_load(fat->published);

		if (published)
			fat_raise(&published->peak, bytes);
	}
	if (fat->tracking)
		mark_fat_note_dirty(fat, granule, count);
}

void mark_fat_retire(struct fat *fat, size_t granule, size_t count)
{
	mark_assert(fat_load(fat->in_use) >= count);
	fat_sub(fat->in_use, count);
	if (fat->tracking)
		mark_fat_release_and_purge(fat, granule, count);
	else
		mark_fat_release(fat, granule, count);
}

/* A short run is as long as a rank, so that the hole it leaves is found again. */
static size_t run_length(size_t bytes)
{
	size_t count = granules_for(bytes + !bytes);

	return count < 64 ? length_of_rank(rank_that_holds(count)) : count;
}

/* The granules of each segment that are aligned to @align, at most a segment. */
static uint64_t aligned_starts(const struct fat *fat, size_t align)
{
	size_t step = granules_for(align);

	return ALL_BITS / bits_at(0, step)
	       << (-(uintptr_t)fat->base & (align - 1)) / GRANULE;
}

static size_t take_run(struct fat *fat, size_t count, size_t align,
		       enum effort effort)
{
	size_t room = count + (align - 1) / GRANULE, granule;

	if (room > 64)
		return mark_fat_take_long(fat, count, align, effort);
	granule = mark_fat_take_short(
		fat, count, room,
		align > GRANULE ? aligned_starts(fat, align) : ALL_BITS,
		effort);
	if (granule == NOWHERE && effort)
		return mark_fat_take_long(fat, count, align, effort);
	return granule;
}

void *mark_fat_alloc_run(struct fat *fat, size_t bytes, size_t align, bool zero,
			 enum effort effort)
{
	size_t count, granule;

	if (bytes > MARK_HEAP_MAX || align > MARK_HEAP_MAX)
		return NULL;
	count = run_length(bytes);
	granule = take_run(fat, count, align, effort);
	if (granule == NOWHERE)
		return NULL;
	if (zero && fat->tracking)
		mark_fat_zero_dirty(fat, granule, count);
	else if (zero)
		memset(granule_address(fat, granule), 0, bytes);
	mark_assert(!fat_load(fat->map[granule]));
	mark_fat_use(fat, granule, count);
	fat_add(fat->taken, count * GRANULE);
	fat_publish(fat->map[granule], count << 8);
	/* Clear any stale mark, or each resize would copy it to the new block. */
	if (!zero)
		((struct mark_heap_link *)granule_address(fat, granule))->mark =
			0;
	return granule_address(fat, granule);
}

void mark_fat_free_run(struct fat *fat, void *block)
{
	size_t granule = offset_of(fat, block) / GRANULE;
	size_t count = fat_swap(fat->map[granule], 0) >> 8;

	/* Another thread has freed it since the caller looked. */
	if (!count)
		mark_heap_reject(&fat->heap, block, true);
	fat_sub(fat->taken, count * GRANULE);
	mark_fat_retire(fat, granule, count);
}

/* Takes the @count granules from @granule on, and grows the heap for them. */
static bool extend(struct fat *fat, size_t granule, size_t count)
{
	size_t top = fat_load(fat->top) * 64;
	size_t below = fat_min(count, top - granule);

	/* Look first: a claim that fails halfway has to be undone. */
	for (size_t at = granule, length; at < granule + below; at += length) {
		length = bits_in_word(at, granule + below - at);
		if (~free_granules(fat, at / 64) & bits_at(at, length))
			return false;
	}
	return fat_reach(fat, (granule + count + 63) / 64, false) &&
	       mark_fat_claim(fat, granule, count);
}

/* The map never covers a granule that the block does not have. */
bool mark_fat_resize_run(struct fat *fat, void *block, size_t bytes)
{
	size_t granule = offset_of(fat, block) / GRANULE;
	size_t have = fat_load(fat->map[granule]) >> 8, count;

	if (bytes <= MARK_HEAP_CLASS_MAX || bytes > MARK_HEAP_MAX)
		return false;
	count = run_length(bytes);
	if (count > have) {
		if (!extend(fat, granule + have, count - have))
			return false;
		mark_fat_use(fat, granule + have, count - have);
	}
	fat_publish(fat->map[granule], count << 8);
	fat_add(fat->taken, (count - have) * GRANULE);
	if (count < have)
		mark_fat_retire(fat, granule + count, have - count);
	return true;
}
