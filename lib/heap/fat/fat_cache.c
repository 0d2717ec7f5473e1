// SPDX-License-Identifier: MIT
/*
 * The fat heap's slow paths: what happens when a bin is empty or full, when a
 * block has no class, and when a thread has no cache. Nothing is ever moved in
 * bulk, so each call takes one group or gives at most two, and makes or ends at
 * most one slab.
 */
#include "heap/fat/fat_block.h"

#include "heap/heap_list.h"

MARK_INLINE size_t wanted_below(const struct fat *fat)
{
	const struct heap *heap = &fat->heap;

	if (heap->seals | heap->diverted | heap->annotating)
		return 0;
	return MARK_HEAP_CLASS_MAX + 1;
}

/* It reaches just past the start of the last block that may be cached. */
MARK_INLINE size_t wanted_span(const struct fat *fat, const struct cache *cache)
{
	if (cache->starved || !wanted_below(fat))
		return 0;
	return fat_load(fat->cacheable) * SEGMENT - (MARK_ALIGN - 1);
}

/*
 * Whoever closes the gates sets its reason first, so one of us sees the other.
 * Cancelled before its second look, a thread would leave a sealed heap's gates
 * open to the next thread that gets its index.
 */
static __attribute__((noinline)) void set_gates(const struct fat *fat,
						struct cache *cache)
{
	size_t span = wanted_span(fat, cache), below = wanted_below(fat);
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	cache->fast.extent = fat_load(fat->end) * SEGMENT;
	fat_store(cache->fast.span, span);
	fat_store(cache->fast.below, below);
	if (!wanted_below(fat))
		close_gates(cache);
	pthread_setcanceltype(type, NULL);
}

/* This thread's cache, with its gates up to date; or NULL. */
MARK_INLINE struct cache *open_cache(struct fat *fat, bool allocating)
{
	struct cache *cache = own_cache(fat);

	/* Until the fork is over, each call must come past mark_heaps_catch_up(). */
	if (mark_unlikely(mark_is_forking))
		return NULL;
	if (mark_unlikely(!cache || !cache->open)) {
		cache = mark_fat_open(fat, allocating);
		if (!cache)
			return NULL;
	}
	if (mark_unlikely(MARK_READ(cache->fast.below) != wanted_below(fat) ||
			  MARK_READ(cache->fast.span) !=
				  wanted_span(fat, cache)))
		set_gates(fat, cache);
	return cache;
}

/* Undoes what shed() has done. */
MARK_INLINE void stop_shedding(struct cache *cache, struct mark_heap_bin *bin)
{
	struct bin_policy *policy = policy_of(cache, bin);

	if (mark_unlikely(policy->spills == cache->spills_max)) {
		size_t limit =
			bin_limit(bin, cache->bin_bytes, cache->bin_blocks);

		mark_heap_bin_add_room(bin, limit - policy->limit);
		MARK_WRITE(policy->limit, limit);
	}
	policy->spills = 0;
}

/* Whether less than a quarter of the heap is free. */
MARK_INLINE bool is_crowded(const struct fat *fat)
{
	return fat_load(fat->in_use) >= fat_load(fat->end) * 64 / 4 * 3;
}

/* Allocates for a bin that mark_heap_bin_pop() declined. */
MARK_INLINE void *refill(struct cache *cache, struct mark_heap_bin *bin,
			 enum effort effort)
{
	size_t cls = bin - cache->fast.bins, batch;
	struct bin_policy *policy = &cache->policies[cls];
	struct mark_heap_link *block = NULL;
	struct fat *fat = cache->fat;
	struct mark_heap_group group;

	if (mark_unlikely(bin->head))
		mark_heap_damaged(fat->heap.name, bin->head);
	stop_shedding(cache, bin);
	batch = mark_unlikely(cache->starved) && is_crowded(fat) ?
			1 :
			fat_min(policy->batch, policy->limit | 1);
	policy->batch = fat_min(2 * batch, 64);
	group = take_group(fat, cls, bits_at(0, batch), effort);
	if (mark_likely(group.bits)) {
		MARK_WRITE(cache->taken,
			   cache->taken + group_bytes(group, bin));
		MARK_WRITE(bin->first, group.first);
		MARK_HEAP_STEP();
		MARK_WRITE(bin->bits, group.bits & (group.bits - 1));
		block = mark_heap_group_lowest(fat->base, group.bits,
					       group.first,
					       mark_heap_bin_units(bin));
		block->mark = 0;
	}
	return block;
}

static void *refill_open(struct mark_heap_cache *fast,
			 struct mark_heap_bin *bin)
{
	return refill((struct cache *)fast, bin, EFFORT_BOUNDED);
}

static void *refill_and_move(struct mark_heap_cache *fast,
			     struct mark_heap_bin *bin, void *block,
			     size_t bytes)
{
	void *copy = refill_open(fast, bin);

	if (!copy)
		return NULL;
	memcpy(copy, block, bytes);
	if (!mark_heap_cache_free(fast, block, 0))
		mark_fat_free(&((struct cache *)fast)->fat->heap.handle, block);
	return copy;
}

static void *alloc_single(struct fat *fat, size_t cls, enum effort effort)
{
	struct mark_heap_group group = take_group(fat, cls, 1, effort);
	size_t size = mark_fat_classes[cls].size;
	struct mark_heap_link *block;

	if (!group.bits)
		return NULL;
	fat_add(fat->taken, size);
	block = mark_heap_group_lowest(fat->base, group.bits, group.first,
				       size / MARK_ALIGN);
	block->mark = 0;
	return block;
}

MARK_INLINE void *alloc_class(struct fat *fat, size_t bytes, enum effort effort)
{
	size_t cls =
		mark_fat_class_by_units[(bytes + MARK_ALIGN - 1) / MARK_ALIGN];
	struct cache *cache = open_cache(fat, true);
	struct mark_heap_bin *bin;
	void *block;

	if (mark_unlikely(!cache))
		return alloc_single(fat, cls, effort);
	bin = &cache->fast.bins[cls];
	block = mark_heap_bin_pop(&cache->fast, bin);
	return block ?: refill(cache, bin, effort);
}

void *mark_fat_attempt(struct fat *fat, size_t bytes, size_t align, bool zero,
		       enum effort effort)
{
	size_t rounded = heap_aligned_size(bytes, align);

	if (rounded > MARK_HEAP_CLASS_MAX)
		return mark_fat_alloc_run(fat, bytes, align, zero, effort);
	mark_assert(!zero);
	return alloc_class(fat, rounded, effort);
}

/* Comes first in each call. Returns the seals. */
MARK_INLINE unsigned int begin(const struct heap *heap)
{
	if (mark_unlikely(mark_is_forking))
		mark_heaps_catch_up();
	return heap->seals;
}

MARK_INLINE void *alloc(struct heap *heap, size_t bytes, size_t align,
			bool zero)
{
	if (mark_unlikely(begin(heap)))
		return NULL;
	return mark_fat_attempt(to_fat(heap), bytes, align, zero, EFFORT_BOUNDED) ?:
		       mark_fat_last_resort(to_fat(heap), bytes, align, zero);
}

void *mark_fat_alloc(struct heap *heap, size_t bytes, size_t align)
{
	return alloc(heap, bytes, align, false);
}

void *mark_fat_try_alloc(struct heap *heap, size_t bytes, size_t align)
{
	if (mark_unlikely(begin(heap)))
		return NULL;
	return mark_fat_attempt(to_fat(heap), bytes, align, false,
				EFFORT_BOUNDED);
}

void *mark_fat_alloc_zeroed(struct heap *heap, size_t bytes)
{
	return alloc(heap, bytes, MARK_ALIGN, true);
}

void *mark_fat_alloc_slow(struct mark_heap *handle, size_t bytes)
{
	struct heap *heap = (struct heap *)handle;

	return alloc(heap, bytes, MARK_ALIGN, false) ?: mark_heap_refuse(heap);
}

size_t mark_fat_capacity(const struct heap *heap, const void *block)
{
	uint32_t entry = held_entry(to_fat(heap), block);

	return (uint8_t)entry ? mark_fat_classes[(uint8_t)entry].size :
				(entry >> 8) * GRANULE;
}

bool mark_fat_resize(struct heap *heap, void *block, size_t bytes)
{
	return !begin(heap) && !(uint8_t)held_entry(to_fat(heap), block) &&
	       mark_fat_resize_run(to_fat(heap), block, bytes);
}

/*
 * The list of a class that is only being freed serves nothing, and each block on it
 * may keep a slab in use long after its thread has gone idle. So it shrinks: the
 * bin's group goes back early, and the list's first block takes its place.
 *
 * The call has given back one group already, so it has no time to end a slab.
 */
static __attribute__((noinline)) void shed(struct cache *cache,
					   struct mark_heap_bin *bin)
{
	struct bin_policy *policy = policy_of(cache, bin);
	struct mark_heap_group group = bin_group(bin);
	struct mark_heap_link *block = bin->head;
	struct fat *fat = cache->fat;
	size_t offset = offset_of(fat, block);

	if (mark_fat_completes_word(fat, group))
		return;
	if (!mark_heap_is_marked(block, fat->key))
		mark_heap_damaged(fat->heap.name, block);
	bin->head = block->next;
	MARK_WRITE(policy->limit, policy->limit - 1);
	bin_set_group(bin, class_group_of(mark_heap_entry(fat->map, offset),
					  offset));
	cache_give(cache, bin, group);
}

/*
 * Frees a block whose list is full. It joins the bin's group if that is of its
 * neighbours, and otherwise takes the group's place.
 */
MARK_INLINE void overflow(struct cache *cache, struct mark_heap_bin *bin,
			  struct mark_heap_link *block,
			  struct mark_heap_group group)
{
	struct bin_policy *policy = policy_of(cache, bin);
	struct mark_heap_group old = bin_group(bin);

	mark_heap_set_link(block, NULL, cache->fast.key);
	MARK_HEAP_STEP();
	if (mark_unlikely(!old.bits)) {
		if (mark_heap_bin_units(bin) * MARK_ALIGN > cache->bin_bytes) {
			cache_give(cache, bin, group);
			return;
		}
		/* The class has been allocated from since it was last freed. */
		bin_set_group(bin, group);
		stop_shedding(cache, bin);
	} else if (mark_unlikely(old.first == group.first)) {
		MARK_WRITE(bin->bits, old.bits | group.bits);
	} else {
		bin_set_group(bin, group);
		cache_give(cache, bin, old);
		if (policy->spills < cache->spills_max)
			policy->spills++;
		else if (bin->head && slab_lives(cache->fat, old))
			shed(cache, bin);
	}
}

static void spill(struct mark_heap_cache *fast, struct mark_heap_bin *bin,
		  struct mark_heap_link *block, struct mark_heap_group group)
{
	struct cache *cache = (struct cache *)fast;

	/* The bin of class 0 has let any pointer through. */
	if (mark_unlikely(!mark_heap_bin_units(bin) ||
			  mark_heap_looks_free(block, fast->key))) {
		mark_fat_free(&cache->fat->heap.handle, block);
		return;
	}
	overflow(cache, bin, block, group);
}

const struct mark_heap_cache_ops mark_fat_cache_ops = {
	.refill = refill_open,
	.move = refill_and_move,
	.spill = spill,
};

/* @cache, if there is one, only keeps the count. */
MARK_INLINE void free_to_slab(struct fat *fat, struct cache *cache, void *block,
			      uint32_t entry)
{
	size_t size = mark_fat_classes[(uint8_t)entry].size;

	mark_heap_set_link(block, NULL, fat->key);
	if (cache)
		MARK_WRITE(cache->taken, cache->taken - size);
	else
		fat_sub(fat->taken, size);
	mark_fat_give_group(fat, class_group_of(entry, offset_of(fat, block)));
}

/*
 * Whether a starved cache may take a block of @cls, and all others after it. It
 * waits for one that its list has room for, as that call has time to spare.
 */
MARK_INLINE bool recovers(const struct fat *fat, struct cache *cache,
			  size_t cls)
{
	if (is_crowded(fat) || mark_heap_bin_is_full(&cache->fast.bins[cls]))
		return false;
	cache->starved = false;
	return true;
}

static __attribute__((noinline)) void
free_to_cache(struct fat *fat, struct mark_heap_link *block, uint32_t entry)
{
	struct cache *cache = open_cache(fat, false);
	struct mark_heap_bin *bin;

	if (!cache) {
		free_to_slab(fat, NULL, block, entry);
		return;
	}
	bin = &cache->fast.bins[(uint8_t)entry];
	if (!mark_heap_bin_is_full(bin))
		mark_heap_bin_push(bin, block, fat->key);
	else
		overflow(cache, bin, block,
			 class_group_of(entry, offset_of(fat, block)));
}

void mark_fat_free(struct mark_heap *handle, void *block)
{
	struct fat *fat = (struct fat *)handle;
	struct cache *cache;
	uint32_t entry;

	if (!block || begin(&fat->heap) & MARK_SEAL_WRITE)
		return;
	entry = held_entry(fat, block);
	if (!(uint8_t)entry) {
		mark_fat_free_run(fat, block);
		return;
	}
	cache = own_cache(fat);
	if (offset_of(fat, block) / SEGMENT >= fat_load(fat->cacheable) ||
	    (cache && cache->starved && !recovers(fat, cache, (uint8_t)entry)))
		free_to_slab(fat, cache && cache->open ? cache : NULL, block,
			     entry);
	else
		free_to_cache(fat, block, entry);
}
