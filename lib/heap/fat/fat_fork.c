// SPDX-License-Identifier: MIT
/*
 * A sound heap for the child of a fork(), at no cost to the parent's threads.
 *
 * They run on through the fork, so each may be at any step. And the kernel copies
 * pinned pages one by one, so each word of the child's copy may be from another
 * moment. The child relies on one fact: a slab or large block that lasted through
 * the whole fork has its entries in the map, no other entry ever overlapped it,
 * and a block that was held throughout has neither its free bit nor a mark.
 *
 * So the child keeps whatever the map shows, drops what overlaps that, and derives
 * every other record afresh. Blocks that changed hands during the fork end up
 * either free or in use, and never both. It writes only where a record differs,
 * as each write to a page that is not pinned copies that page.
 */
#include "heap/fat/fat_hint.h"

#include <sys/single_threaded.h>

#include "heap/fat/fat_block.h"
#include "pool/annotate.h"

#define MEND(word, value) \
	((word) != (value) ? (void)((word) = (value)) : (void)0)

void mark_fat_before_fork(struct heap *heap)
{
	struct fat *fat = to_fat(heap);
	struct cache *cache = own_cache(fat);

	fat->was_alone = __libc_single_threaded;
	/* Handlers that run before ours in the child must take the slow path. */
	if (cache)
		close_gates(cache);
}

/* The granules of the slab or large block that starts at @granule; or 0. */
static size_t length_at(const struct fat *fat, size_t granule)
{
	uint32_t entry = fat->map[granule];
	size_t cls = (uint8_t)entry;

	if (!cls)
		return entry >> 8;
	return entry == slab_entry(granule, cls) ?
		       mark_fat_classes[cls].granules :
		       0;
}

/* Makes the entry and the words of @granule fit the object at @owner, if any. */
static void mend_granule(struct fat *fat, size_t granule, size_t owner)
{
	uint32_t entry = owner == NOWHERE ? 0 : fat->map[owner];
	const struct fat_class *shape = &mark_fat_classes[(uint8_t)entry];
	uint64_t *words = slab_words(fat, granule);

	if (granule != owner)
		MEND(fat->map[granule],
		     granule - owner < shape->mapped ? entry : 0);
	for (size_t i = 0; i < SLAB_WORDS; i++)
		MEND(words[i],
		     granule == owner ? words[i] & shape->full[i] : 0);
}

/* Leaves the map with objects that do not overlap, and the top above them. */
static void mend_map(struct fat *fat)
{
	size_t owner = NOWHERE, owner_end = 0;

	for (size_t granule = 0; granule < fat->end * 64; granule++) {
		if (granule >= owner_end) {
			size_t length = length_at(fat, granule);

			owner = length ? granule : NOWHERE;
			owner_end = length ? granule + length : owner_end;
		}
		mend_granule(fat, granule, owner);
	}
	fat->top = fat_max(fat->top, (owner_end + 63) / 64);
}

/* Sets the free bit of @block, unless no slab of @cls has it any more. */
static void free_block(struct fat *fat, const void *block, size_t cls)
{
	size_t offset = offset_of(fat, block), index;
	uint32_t entry =
		contains(fat, block) ? mark_heap_entry(fat->map, offset) : 0;

	if ((uint8_t)entry != cls || !starts_block(entry, offset))
		return;
	index = block_index(entry, offset, mark_fat_classes[cls].magic);
	slab_words(fat, slab_granule(entry, offset))[index / 64] |=
		bit_at(index);
}

/*
 * Frees each block of the bin that proves to be free, however often it comes. If
 * the bin may be @torn, its bits may be those of another group, and then only a
 * mark is proof. Blocks that were never handed out have none, and stay in use.
 */
static void empty_bin(struct fat *fat, const struct mark_heap_bin *bin,
		      size_t cls, bool torn)
{
	const struct mark_heap_link *block;

	for (uint64_t bits = bin->bits; bits; bits &= bits - 1) {
		block = mark_heap_group_lowest(fat->base, bits, bin->first,
					       mark_heap_bin_units(bin));
		if (!torn || mark_fat_is_listed(fat, block, cls))
			free_block(fat, block, cls);
	}
	block = bin->head;
	for (int i = 0; i < LIST_MAX && mark_fat_is_listed(fat, block, cls);
	     i++, block = block->next)
		free_block(fat, block, cls);
}

/* Only such a heap can be pinned, and so be copied while threads write to it. */
static bool may_be_pinned(const struct fat *fat)
{
	return fat->heap.release == RELEASE_NEVER;
}

/* A thread may have begun to use a cache after the count was copied. */
static void empty_caches(struct fat *fat)
{
	static const char unused[sizeof(struct cache)];

	for (size_t i = 0; i < fat->heap.handle.nr_caches; i++) {
		struct cache *cache = cache_at(fat, i);

		if (!memcmp((const char *)cache, unused, sizeof(unused)))
			continue;
		for (size_t cls = 1; cls < MARK_HEAP_CLASSES; cls++)
			empty_bin(fat, &cache->fast.bins[cls], cls,
				  may_be_pinned(fat) &&
					  cache != own_cache(fat));
		*cache = (struct cache){};
	}
	fat->caches_used = 0;
}

/* What the walk through the segments has found so far. */
struct walk {
	size_t owner_end;
	uint64_t hint[SET_HOLES];
	uint64_t empty;
};

/* Counts the slab at @granule, or ends it. Returns whether it lives on. */
static bool count_slab(struct fat *fat, size_t granule, uint64_t *partial)
{
	size_t cls = (uint8_t)fat->map[granule], spare = 0;
	const struct fat_class *shape = &mark_fat_classes[cls];

	for (size_t i = 0; i < SLAB_WORDS; i++)
		spare += bits_count(slab_words(fat, granule)[i]);
	if (spare == shape->capacity) {
		for (size_t i = 0; i < shape->mapped; i++)
			mend_granule(fat, granule + i, NOWHERE);
		return false;
	}
	if (spare)
		partial[cls] |= bit_at(granule);
	fat->taken += (shape->capacity - spare) * shape->size;
	return true;
}

/* Returns the free granules of @segment, and notes its slabs in @partial. */
static uint64_t count_objects(struct fat *fat, struct walk *walk,
			      size_t segment, uint64_t *partial)
{
	uint64_t free = 0;

	for (size_t granule = fat_max(segment * 64, walk->owner_end);
	     granule < (segment + 1) * 64;
	     granule = fat_max(granule + 1, walk->owner_end)) {
		size_t length = length_at(fat, granule);
		bool is_slab = (uint8_t)fat->map[granule];

		if (!length ||
		    (is_slab && !count_slab(fat, granule, partial))) {
			free |= bit_at(granule);
			continue;
		}
		fat->in_use += length;
		fat->taken += is_slab ? 0 : length * GRANULE;
		walk->owner_end = granule + length;
	}
	return segment < fat->top ? free : 0;
}

static void derive_segment(struct fat *fat, struct walk *walk, size_t segment)
{
	uint64_t partial[MARK_HEAP_CLASSES] = {};
	uint64_t free = count_objects(fat, walk, segment, partial);

	for (size_t cls = 1; cls < MARK_HEAP_CLASSES; cls++) {
		MEND(fat->segments[segment].partial[cls], partial[cls]);
		if (partial[cls])
			walk->hint[cls] |= bit_at(segment);
	}
	MEND(*free_word(fat, segment), ~free ? free : 0);
	if (!~free)
		walk->empty |= bit_at(segment);
	else if (free)
		walk->hint[SET_RANKS + rank_of_word(free)] |= bit_at(segment);
	fat->resident += bits_count(*dirty_word(fat, segment));
}

static void derive_records(struct fat *fat)
{
	struct walk walk = { .owner_end = fat->first };

	memset(fat->roots, 0, sizeof(fat->roots));
	memset(fat->zones, 0,
	       (fat->end + 64 * 64 - 1) / (64 * 64) * sizeof(*fat->zones));
	fat->ranks = 0;
	fat->in_use = 0;
	fat->taken = 0;
	fat->resident = 0;
	for (size_t first = 0; first < fat->end; first += 64) {
		struct chunk *chunk = chunk_of(fat, first);

		walk = (struct walk){ .owner_end = walk.owner_end };
		for (size_t i = first; i < fat_min(first + 64, fat->end); i++)
			derive_segment(fat, &walk, i);
		MEND(chunk->empty, walk.empty);
		for (size_t set = 1; set < SETS; set++) {
			if (set < SET_HOLES)
				MEND(chunk->hint[set], walk.hint[set]);
			if (hint_members(fat, set, first / 64))
				hint_add_chunk(fat, set, first / 64);
		}
	}
}

static void finish_growth(struct fat *fat)
{
	for (size_t table = 0; table < TABLES; table++)
		mark_region_finish_growth(&fat->tables[table]);
	mark_region_finish_growth(&fat->heap.region);
	mark_fat_note_growth(fat);
}

void mark_fat_in_child(struct heap *heap)
{
	struct fat *fat = to_fat(heap);

	/* The copy of the counters may be in shared memory, and is the parent's. */
	fat->published = NULL;
	if (fat->was_alone && __libc_single_threaded)
		return;
	mark_fat_forget_threads();
	if (heap->growing)
		finish_growth(fat);
	/* Pinning makes pages dirty unawares. */
	if (may_be_pinned(fat))
		fat->tracking = false;
	fat->purging = false;
	fat->clearing = 0;
	mark_annotate_enter();
	mend_map(fat);
	empty_caches(fat);
	mark_annotate_leave();
	derive_records(fat);
	fat_raise(&fat->usage.peak, fat->in_use * GRANULE);
	mark_fat_note_top(fat, fat->top);
}
