/* SPDX-License-Identifier: MIT */
/*
 * The fat heap. Blocks have no headers, memory has no owner, and no call on a
 * heap of fixed size takes a lock.
 *
 * Memory is counted in granules of 4 KiB. 64 granules make a segment, 64
 * segments a chunk, and 64 chunks a zone, so that each is a bit in a word of the
 * next. Whoever clears a bit by an atomic step owns what it stood for. From the
 * bottom up:
 *
 *	fat_hint.h	Bitmaps that say where to look, and may be out of date.
 *	fat_segment.c	Claims and releases granules; finds runs in one segment.
 *	fat_hole.c	Finds runs of granules that span segments.
 *	fat_run.c	Counts runs, and makes large blocks of them.
 *	fat_slab.c	Cuts a run into at most 256 blocks of one class.
 *	fat_cache.c	Each thread's bins, whose fast paths are inline.
 *	fat_reclaim.c	Empties caches, when the heap is full or a thread ends.
 *
 * No thread can take back what another has cached. Instead, the last quarter of
 * a heap of fixed size is never cached, and the sizing rule counts on that alone.
 *
 * All records lie in tables apart from the blocks, and start as zeroes.
 */
#ifndef MARK_HEAP_FAT_H
#define MARK_HEAP_FAT_H

#include "heap/fat/fat_atomic.h"
#include "heap/fat/fat_bits.h"
#include "heap/heap.h"

#define GRANULE ((size_t)1 << MARK_HEAP_GRANULE_SHIFT)
#define SEGMENT (64 * GRANULE)
#define SLAB_WORDS 4

/* No such granule, segment or chunk. */
#define NOWHERE SIZE_MAX

/* Threads beyond this number have no cache, and call the slabs each time. */
#define FAT_THREADS 16384

/*
 * The sets that hints are kept for.
 *
 * Set c, for a class, has the segments where a slab of it has a free block.
 * SET_RANKS + r has the segments, partly free, whose longest run has rank r.
 * SET_HOLES + k has the chunks with 2^k empty segments in a row.
 */
#define RANKS 32
#define HOLE_ORDERS 7
#define SET_RANKS (MARK_HEAP_CLASSES - 1)
#define SET_HOLES (SET_RANKS + RANKS)
#define SETS (SET_HOLES + HOLE_ORDERS)

/**
 * struct fat_class - The slabs of one class
 * @full: The words of a slab whose blocks are all free.
 * @magic: As in &struct mark_heap_bin.
 * @size: The bytes in a block.
 * @capacity: The blocks in a slab.
 * @granules: The length of a slab.
 * @mapped: How many of those a block can start in, and so are in the map.
 */
struct fat_class {
	uint64_t full[SLAB_WORDS];
	uint64_t magic;
	uint32_t size;
	uint16_t capacity;
	uint8_t granules;
	uint8_t mapped;
} __attribute__((aligned(HEAP_CACHE_LINE)));

/**
 * struct segment - The slabs that start in one segment
 * @words: By a slab's first granule, a bit for each free block. All are zeroes
 *	where no slab starts. A slab lasts while anyone holds one of its blocks.
 * @partial: For each class, a hint of the slabs that have a free block.
 */
struct segment {
	uint64_t words[64][SLAB_WORDS];
	uint64_t partial[MARK_HEAP_CLASSES];
} __attribute__((aligned(HEAP_CACHE_LINE)));

/**
 * struct chunk - The free space of 64 segments
 * @free: For each, its free granules, unless all are: then this is 0.
 * @dirty: For each, the granules that may be resident and not zeroes.
 * @hint: For each set of segments, those that are in it.
 * @empty: The segments that are wholly free.
 */
struct chunk {
	uint64_t free[64];
	uint64_t dirty[64];
	uint64_t hint[SET_HOLES];
	uint64_t empty;
} __attribute__((aligned(HEAP_CACHE_LINE)));

/* For each set, a hint of the chunks that have a member. */
struct zone {
	uint64_t hint[SETS];
} __attribute__((aligned(HEAP_CACHE_LINE)));

/**
 * struct bin_policy - What only the slow paths know of a bin
 * @limit: How many blocks its list may hold.
 * @batch: How many the next refill asks for.
 * @spills: How many groups it has given back since the last.
 */
struct bin_policy {
	uint16_t limit;
	uint8_t batch;
	uint8_t spills;
};

/**
 * struct cache - The cache of whichever thread has its index
 * @fast: What the inline paths use.
 * @fat: Its heap; NULL until it is first opened.
 * @taken: Bytes that it took from slabs, less those that it gave. May wrap.
 * @bin_bytes: The most bytes on one of its lists.
 * @bin_blocks: The most blocks.
 * @spills_max: A list shrinks after this many spills with no refill.
 * @open: It has been used since it was last emptied for a thread that had ended.
 * @starved: Its thread has found the heap full. It takes no more blocks until a
 *	quarter of the heap is free.
 * @policies: By class.
 */
struct cache {
	struct mark_heap_cache fast;
	struct fat *fat;
	size_t taken;
	uint32_t bin_bytes;
	uint16_t bin_blocks;
	uint8_t spills_max;
	bool open;
	bool starved;
	struct bin_policy policies[MARK_HEAP_CLASSES];
} __attribute__((aligned(HEAP_CACHE_LINE)));

/* A growing heap has a region for each table, and the first holds the header. */
enum fat_table {
	TABLE_CACHES,
	TABLE_MAP,
	TABLE_SEGMENTS,
	TABLE_CHUNKS,
	TABLES,
};

/**
 * struct fat - The header of a fat heap
 * @heap: What it shares with a slim one.
 * @base: Where granule 0 is, or would be.
 * @map: For each granule: as mark_heap_entry() says, or at the start of a large
 *	block, its granules << 8; else 0.
 * @segments: By index.
 * @chunks: By index.
 * @zones: By index.
 * @key: For the marks of free blocks.
 * @first: The first granule that exists. It is in segment 0.
 * @end: The number of segments. Changed under the lock.
 * @cacheable: No cache holds a block from this segment on.
 * @bin_bytes: What one class may cache in the first thread; others get less.
 * @tracking: &chunk.dirty is kept up to date.
 * @was_alone: The process had one thread when the last fork began.
 * @published: Where the counters are copied to, or NULL.
 * @caches_used: How many of the caches have ever been opened.
 * @top: No segment from here on has been used. They are in no bitmap.
 * @roots: For each set, a hint of the zones that have a member.
 * @ranks: A hint of the ranks that have a member.
 * @clearing: Counts threads that have cleared a hint of a chunk or a zone and
 *	have yet to look below it again; the high half counts those that have.
 * @in_use: Granules in slabs and large blocks.
 * @taken: As &cache.taken, for large blocks and threads with no cache.
 * @usage: The counters.
 * @resident: Dirty granules.
 * @purged: Granules that were given back and have not been needed again.
 * @keep: How many free dirty granules have proved worth keeping.
 * @stuck: How many the last purge could not give back.
 * @purging: A thread is giving pages back.
 * @tables: If it is growing, the regions of its records. Under the lock.
 */
struct fat {
	struct heap heap;
	char *base __attribute__((aligned(HEAP_CACHE_LINE)));
	uint32_t *map;
	struct segment *segments;
	struct chunk *chunks;
	struct zone *zones;
	uint64_t key;
	size_t first;
	size_t end;
	size_t cacheable;
	size_t bin_bytes;
	bool tracking;
	bool was_alone;
	struct mark_usage *published;
	uint64_t caches_used;
	size_t top;
	uint64_t roots[SETS] __attribute__((aligned(HEAP_CACHE_LINE)));
	uint64_t ranks;
	uint64_t clearing __attribute__((aligned(HEAP_CACHE_LINE)));
	size_t in_use;
	size_t taken;
	struct mark_usage usage;
	size_t resident;
	size_t purged;
	size_t keep;
	size_t stuck;
	bool purging;
	struct mark_region tables[TABLES];
};

/**
 * enum effort - How hard to look for room
 * @EFFORT_BOUNDED: Follow the hints, and look at a few holes.
 * @EFFORT_WIDE: Look at many holes.
 * @EFFORT_THOROUGH: And trust no hint above those in the chunks.
 */
enum effort {
	EFFORT_BOUNDED,
	EFFORT_WIDE,
	EFFORT_THOROUGH,
};

MARK_INLINE struct fat *to_fat(const struct heap *heap)
{
	return (struct fat *)heap;
}

MARK_INLINE struct chunk *chunk_of(const struct fat *fat, size_t segment)
{
	return &fat->chunks[segment / 64];
}

MARK_INLINE uint64_t *free_word(const struct fat *fat, size_t segment)
{
	return &chunk_of(fat, segment)->free[segment % 64];
}

MARK_INLINE uint64_t *dirty_word(const struct fat *fat, size_t segment)
{
	return &chunk_of(fat, segment)->dirty[segment % 64];
}

/* The free granules of @segment, which is below the top. */
MARK_INLINE uint64_t free_granules(const struct fat *fat, size_t segment)
{
	return fat_load(chunk_of(fat, segment)->empty) & bit_at(segment) ?
		       ALL_BITS :
		       fat_load(*free_word(fat, segment));
}

MARK_INLINE uint64_t *slab_words(const struct fat *fat, size_t granule)
{
	return fat->segments[granule / 64].words[granule % 64];
}

MARK_INLINE char *granule_address(const struct fat *fat, size_t granule)
{
	return fat->base + granule * GRANULE;
}

MARK_INLINE size_t offset_of(const struct fat *fat, const void *block)
{
	return (uintptr_t)block - (uintptr_t)fat->base;
}

MARK_INLINE size_t granules_for(size_t bytes)
{
	return (bytes + GRANULE - 1) / GRANULE;
}

/* The map's entry for a slab of @cls that starts at @granule. */
MARK_INLINE uint32_t slab_entry(size_t granule, size_t cls)
{
	return granule * GRANULE | cls;
}

/* The first granule of the slab that has @offset, whose entry is @entry. */
MARK_INLINE size_t slab_granule(uint32_t entry, size_t offset)
{
	return (offset - mark_heap_offset_in_slab(entry, offset)) / GRANULE;
}

/* The index in its slab of the block at @offset, whose entry is @entry. */
MARK_INLINE size_t block_index(uint32_t entry, size_t offset, uint64_t magic)
{
	return (__uint128_t)mark_heap_offset_in_slab(entry, offset) * magic >>
	       64;
}

MARK_INLINE size_t group_offset(struct mark_heap_group group)
{
	return (size_t)group.first * MARK_ALIGN;
}

/* Whether a slab is still where @group was, which the caller has given back. */
MARK_INLINE bool slab_lives(const struct fat *fat, struct mark_heap_group group)
{
	return (uint8_t)mark_heap_entry(fat->map, group_offset(group));
}

MARK_INLINE struct mark_heap_group bin_group(const struct mark_heap_bin *bin)
{
	return (struct mark_heap_group){ MARK_READ(bin->bits),
					 MARK_READ(bin->first) };
}

/* Wherever the thread is cancelled, no bit stands for a block of another group. */
MARK_INLINE void bin_set_group(struct mark_heap_bin *bin,
			       struct mark_heap_group group)
{
	MARK_WRITE(bin->bits, 0);
	MARK_HEAP_STEP();
	MARK_WRITE(bin->first, group.first);
	MARK_HEAP_STEP();
	MARK_WRITE(bin->bits, group.bits);
}

MARK_INLINE struct cache *cache_at(const struct fat *fat, size_t index)
{
	return (struct cache *)fat->heap.handle.caches + index;
}

/* The calling thread's cache, or NULL. */
MARK_INLINE struct cache *own_cache(const struct fat *fat)
{
	const struct mark_heap *handle = &fat->heap.handle;

	return mark_heap_has_cache(handle) ?
		       (struct cache *)mark_heap_cache_of(handle) :
		       NULL;
}

/* The most blocks on the list of @bin, which may have @bytes and @blocks. */
MARK_INLINE size_t bin_limit(const struct mark_heap_bin *bin, size_t bytes,
			     size_t blocks)
{
	return fat_min((__uint128_t)bytes * bin->magic >> 64, blocks);
}

MARK_INLINE struct bin_policy *policy_of(struct cache *cache,
					 const struct mark_heap_bin *bin)
{
	return &cache->policies[bin - cache->fast.bins];
}

/* Sends the next call of the cache's thread to the slow path. */
MARK_INLINE void close_gates(struct cache *cache)
{
	fat_store(cache->fast.below, 0);
	fat_store(cache->fast.span, 0);
}

#pragma GCC visibility push(hidden)

/* fat_class.c */
extern struct fat_class mark_fat_classes[MARK_HEAP_CLASSES];
extern uint8_t mark_fat_class_by_units[MARK_HEAP_CLASS_MAX / MARK_ALIGN + 1];

/* What each cache starts as, but for its heap and its limits. */
extern struct cache mark_fat_new_cache;
void mark_fat_init_classes(void);

/*
 * fat_segment.c. Takes @count granules that lie in one segment, and start where
 * @starts has a bit. Any @room in a row hold such. Returns the first, or NOWHERE.
 */
size_t mark_fat_take_short(struct fat *fat, size_t count, size_t room,
			   uint64_t starts, enum effort effort);

/* The same, in fewer instructions, for any start and EFFORT_BOUNDED. */
size_t mark_fat_take_plain(struct fat *fat, size_t count);

/* Takes these very granules, which lie below the end; false if one is in use. */
bool mark_fat_claim(struct fat *fat, size_t granule, size_t count);
void mark_fat_release(struct fat *fat, size_t granule, size_t count);

/* The same, for the run of granules in @mask, which is not all of @segment. */
void mark_fat_release_part(struct fat *fat, size_t segment, uint64_t mask);

/* fat_hole.c. As mark_fat_take_short(), for any @count; @align is in bytes. */
size_t mark_fat_take_long(struct fat *fat, size_t count, size_t align,
			  enum effort effort);

/* The granules in the largest hole that spans segments and would be found. */
size_t mark_fat_largest_hole(struct fat *fat);

/* fat_run.c. Counts granules that were just taken as in use. */
void mark_fat_use(struct fat *fat, size_t granule, size_t count);

/* The reverse, and releases them. */
void mark_fat_retire(struct fat *fat, size_t granule, size_t count);

/* Blocks of no class. */
void *mark_fat_alloc_run(struct fat *fat, size_t bytes, size_t align, bool zero,
			 enum effort effort);
void mark_fat_free_run(struct fat *fat, void *block);
bool mark_fat_resize_run(struct fat *fat, void *block, size_t bytes);

/* Notes in the counters that the top has reached @top. */
void mark_fat_note_top(struct fat *fat, size_t top);
void mark_fat_publish(struct heap *heap, struct mark_usage *usage);

/* fat_slab.c. These two are the halves of take_group(). */
struct mark_heap_group mark_fat_take_from_any(struct fat *fat, size_t cls,
					      uint64_t window,
					      enum effort effort);
struct mark_heap_group mark_fat_take_from_new(struct fat *fat, size_t cls,
					      uint64_t window,
					      enum effort effort);
void mark_fat_give_group(struct fat *fat, struct mark_heap_group group);

/* Whether giving back @group would free all of its word, as things stand. */
bool mark_fat_completes_word(const struct fat *fat,
			     struct mark_heap_group group);

/* fat_cache.c */
extern const struct mark_heap_cache_ops mark_fat_cache_ops;
void *mark_fat_attempt(struct fat *fat, size_t bytes, size_t align, bool zero,
		       enum effort effort);
void *mark_fat_alloc(struct heap *heap, size_t bytes, size_t align);
void *mark_fat_try_alloc(struct heap *heap, size_t bytes, size_t align);
void *mark_fat_alloc_slow(struct mark_heap *handle, size_t bytes);
void *mark_fat_alloc_zeroed(struct heap *heap, size_t bytes);
void mark_fat_free(struct mark_heap *handle, void *block);
size_t mark_fat_capacity(const struct heap *heap, const void *block);
bool mark_fat_resize(struct heap *heap, void *block, size_t bytes);

/* fat_block.c */
bool mark_fat_contains(const struct heap *heap, const void *block);

/* fat_thread.c. How many threads have an index. */
extern size_t mark_fat_threads;

/* Opens this thread's cache and returns it; NULL if the thread can have none. */
struct cache *mark_fat_open(struct fat *fat, bool allocating);

/* Keeps new threads from @index until it is returned. False if a thread has it. */
bool mark_fat_borrow_index(size_t index);
void mark_fat_return_index(size_t index);

/* In the child of a fork, frees the indices of the other threads. */
void mark_fat_forget_threads(void);

/* fat_reclaim.c. For a request that mark_fat_attempt() has refused. */
MARK_COLD void *mark_fat_last_resort(struct fat *fat, size_t bytes,
				     size_t align, bool zero);

/* Empties the calling thread's cache, if it has one. */
void mark_fat_drain_own(struct fat *fat);

/* The same, for a thread that is ending. */
void mark_fat_close_own(struct fat *fat);

/* fat_grow.c. The bytes in a table, for a heap of @segments. */
size_t mark_fat_table_bytes(enum fat_table table, size_t segments);

/* Makes the heap at least @segments long. @dense: small blocks need the room. */
MARK_COLD bool mark_fat_grow(struct fat *fat, size_t segments, bool dense);
MARK_COLD void mark_fat_grow_caches(struct fat *fat, size_t count);

/* Sets the end, and the number of caches, by what is mapped. Locked. */
void mark_fat_note_growth(struct fat *fat);
void mark_fat_settle(struct heap *heap, size_t headroom);

/* fat_purge.c. These three are for a heap that is tracking. */
void mark_fat_note_dirty(struct fat *fat, size_t granule, size_t count);
void mark_fat_zero_dirty(struct fat *fat, size_t granule, size_t count);
void mark_fat_release_and_purge(struct fat *fat, size_t granule, size_t count);
void mark_fat_discard(struct heap *heap, char *start, size_t bytes);
bool mark_fat_trim(struct heap *heap);

/* fat_fork.c */
void mark_fat_before_fork(struct heap *heap);
void mark_fat_in_child(struct heap *heap);

/* fat_check.c */
void mark_fat_stats(struct heap *heap, struct mark_pool_stats *stats);
int mark_fat_check(struct heap *heap);

#pragma GCC visibility pop

/*
 * Returns a group of @cls within the bits of @window, or an empty one. It has a
 * single block where none may be cached.
 */
MARK_INLINE struct mark_heap_group
take_group(struct fat *fat, size_t cls, uint64_t window, enum effort effort)
{
	mark_assert(window & 1);
	if (!effort && !fat_load(fat->roots[cls]))
		return mark_fat_take_from_new(fat, cls, window, effort);
	return mark_fat_take_from_any(fat, cls, window, effort);
}

/* mark_heap_group_of(), where no bin is at hand. */
MARK_INLINE struct mark_heap_group class_group_of(uint32_t entry, size_t offset)
{
	const struct fat_class *shape = &mark_fat_classes[(uint8_t)entry];

	return mark_heap_group_of(entry, offset, shape->magic,
				  shape->size / MARK_ALIGN);
}

MARK_INLINE size_t group_bytes(struct mark_heap_group group,
			       const struct mark_heap_bin *bin)
{
	return bits_count(group.bits) * mark_heap_bin_units(bin) * MARK_ALIGN;
}

/* Gives back @group, which @bin no longer has. */
MARK_INLINE void cache_give(struct cache *cache,
			    const struct mark_heap_bin *bin,
			    struct mark_heap_group group)
{
	MARK_WRITE(cache->taken, cache->taken - group_bytes(group, bin));
	mark_fat_give_group(cache->fat, group);
}

/* Makes sure that the heap has @segments. */
MARK_INLINE bool fat_reach(struct fat *fat, size_t segments, bool dense)
{
	return segments <= fat_load(fat->end) ||
	       mark_fat_grow(fat, segments, dense);
}

#endif /* MARK_HEAP_FAT_H */
