// SPDX-License-Identifier: MIT
/*
 * Growing a fat heap that has no size. Its tables and its blocks are regions that
 * each extend in place. This takes the heap's lock, which fork() does not hold.
 */
#include "heap/fat/fat.h"

#include <errno.h>
#include <sys/mman.h>

#include "pool/annotate.h"

#define SEGMENTS_MAX (MARK_HEAP_MAX / SEGMENT)
#define HUGE_PAGE_SEGMENTS (HEAP_HUGE_PAGE / SEGMENT)

#define FEW_THREADS 4
#define CACHES_FACTOR 4

/* A seal leaves caches for at least this many more threads. */
#define SPARE_CACHES 8

size_t mark_fat_table_bytes(enum fat_table table, size_t segments)
{
	if (table == TABLE_MAP)
		return segments * 64 * sizeof(uint32_t);
	if (table == TABLE_SEGMENTS)
		return segments * sizeof(struct segment);
	return (segments + 63) / 64 * sizeof(struct chunk);
}

static bool extend(struct mark_region *region, size_t size)
{
	int saved_errno = errno;
	bool done = size <= region->size ||
		    !mark_region_grow(region, size - region->size);

	errno = saved_errno;
	return done;
}

static size_t caches_offset(const struct fat *fat)
{
	return fat->heap.handle.caches - fat->tables[TABLE_CACHES].base;
}

void mark_fat_note_growth(struct fat *fat)
{
	size_t caches = fat->tables[TABLE_CACHES].size - caches_offset(fat);
	size_t size = fat->heap.region.size;
	struct mark_usage *published;

	fat_store(fat->heap.handle.nr_caches, caches / sizeof(struct cache));
	for (size_t table = 0; table < TABLES; table++)
		size += fat->tables[table].size;
	/* Before the end, so that the statistics never have more used than size. */
	fat_raise(&fat->usage.size, size);
	fat_store(fat->end, fat->heap.region.size / SEGMENT);
	fat_store(fat->cacheable, fat->end);
	published = fat_load(fat->published);
	if (published)
		fat_raise(&published->size, size);
}

/* The tables come first, so that they always cover the blocks. */
static bool grow_to(struct fat *fat, size_t segments, bool huge)
{
	struct mark_region *blocks = &fat->heap.region;
	char *start = blocks->base + blocks->size;
	size_t bytes = segments * SEGMENT - blocks->size;

	if (segments > SEGMENTS_MAX)
		return false;
	for (enum fat_table table = TABLE_MAP; table < TABLES; table++)
		if (!extend(&fat->tables[table],
			    mark_fat_table_bytes(table, segments)))
			return false;
	if (!extend(blocks, segments * SEGMENT))
		return false;
	if (huge)
		mark_heap_advise(start, bytes, MADV_HUGEPAGE);
	if (fat->heap.annotating)
		mark_annotate_grow(start, bytes);
	return true;
}

/*
 * Small blocks soon fill what they are given, so a heap that has many of them
 * takes huge pages. Other steps are small, as under mlockall() each counts
 * against the user's limit; but many threads may all have to wait for a step,
 * so with those it doubles.
 */
static bool grow(struct fat *fat, size_t segments, bool dense)
{
	size_t threads = fat_load(mark_fat_threads);
	size_t step = fat->end / 16 + 1;
	size_t ample;

	if (threads > FEW_THREADS)
		step = fat_max(step, fat_max(fat_min(fat->end, 8 * threads),
					     2 * threads));
	ample = fat_max(segments, fat->end + step);

	if (dense && fat->end >= HUGE_PAGE_SEGMENTS &&
	    fat->heap.release >= RELEASE_HUGE &&
	    grow_to(fat, mark_align_up(ample, HUGE_PAGE_SEGMENTS), true))
		return true;
	return grow_to(fat, ample, false) ||
	       (ample > segments && grow_to(fat, segments, false));
}

static bool may_grow(const struct fat *fat)
{
	return fat->heap.growing && !mark_region_is_frozen(&fat->heap.region);
}

bool mark_fat_grow(struct fat *fat, size_t segments, bool dense)
{
	bool done;

	if (!may_grow(fat) || segments > SEGMENTS_MAX)
		return false;
	mark_heap_lock_take(&fat->heap.lock);
	done = segments <= fat->end ||
	       (!fat->heap.seals && grow(fat, segments, dense));
	mark_fat_note_growth(fat);
	mark_heap_lock_drop(&fat->heap.lock);
	return done;
}

void mark_fat_grow_caches(struct fat *fat, size_t count)
{
	if (!may_grow(fat))
		return;
	mark_heap_lock_take(&fat->heap.lock);
	if (count > fat->heap.handle.nr_caches)
		extend(&fat->tables[TABLE_CACHES],
		       caches_offset(fat) +
			       fat_min(CACHES_FACTOR * count, FAT_THREADS) *
				       sizeof(struct cache));
	mark_fat_note_growth(fat);
	mark_heap_lock_drop(&fat->heap.lock);
}

void mark_fat_settle(struct heap *heap, size_t headroom)
{
	struct fat *fat = to_fat(heap);

	fat_reach(fat, fat_load(fat->top) + (headroom + SEGMENT - 1) / SEGMENT,
		  false);
	mark_fat_grow_caches(fat, fat_load(mark_fat_threads) + SPARE_CACHES);
}
