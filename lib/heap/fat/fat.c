// SPDX-License-Identifier: MIT
/*
 * Making and destroying a fat heap, and its table of operations. One of fixed
 * size lies in a single region:
 *
 *	| header | zones | caches | map | segments | chunks | blocks . . . |
 *
 * Segments are counted back from the end, so only the first is incomplete.
 */
#include "heap/fat/fat.h"

#include "heap/heap_list.h"
#include "heap/slim/slim.h"
#include "kernel/unused.h"
#include "pool/annotate.h"

/* A shared heap has a cache for each segment, and at least this many. */
#define CACHES_LEAST 16

/* What one class may cache: a part of the heap, or at most this. */
#define BIN_DIVISOR 256
#define BIN_BYTES_GROWING (16 << 20)

/* A growing heap's regions start this far apart: room for the largest table. */
#define TABLE_SPACING ((size_t)512 << 20)

_Static_assert(MARK_HEAP_MAX / SEGMENT * sizeof(struct segment) < TABLE_SPACING,
	       "the tables have room to grow");
_Static_assert(sizeof(struct mark_heap_cache) == 2912,
	       "a new layout needs a new version of mark_heap_thread");

static void lock(struct heap *heap)
{
	if (mark_is_forking)
		mark_heaps_catch_up();
	mark_heap_lock_take(&heap->lock);
}

static void unlock(struct heap *heap)
{
	mark_heap_lock_drop(&heap->lock);
}

/* Each thread opens its own gates again, if the heap's state allows. */
static void close_all_gates(struct heap *heap)
{
	struct fat *fat = to_fat(heap);
	size_t count = fat_load(fat->caches_used);

	for (size_t i = 0; i < count; i++)
		close_gates(cache_at(fat, i));
}

static size_t blocks_bytes(const struct fat *fat)
{
	return fat->end * SEGMENT - fat->first * GRANULE;
}

/* The first holds the header, and so goes last. */
static void destroy_tables(struct mark_region *tables)
{
	for (size_t table = TABLES; table--;)
		mark_region_destroy(&tables[table]);
}

static void destroy(struct heap *heap)
{
	struct fat *fat = to_fat(heap);
	bool growing = heap->growing;

	if (heap->annotating)
		mark_annotate_destroy(heap, granule_address(fat, fat->first),
				      blocks_bytes(fat));
	mark_region_destroy(&heap->region);
	if (growing)
		destroy_tables(fat->tables);
}

static const struct heap_kind fat_kind = {
	.alloc = mark_fat_alloc,
	.try_alloc = mark_fat_try_alloc,
	.alloc_zeroed = mark_fat_alloc_zeroed,
	.free = mark_fat_free,
	.capacity = mark_fat_capacity,
	.resize = mark_fat_resize,
	.contains = mark_fat_contains,
	.discard = mark_fat_discard,
	.trim = mark_fat_trim,
	.settle = mark_fat_settle,
	.publish = mark_fat_publish,
	.lock = lock,
	.unlock = unlock,
	.refresh = close_all_gates,
	.stats = mark_fat_stats,
	.check = mark_fat_check,
	.before_fork = mark_fat_before_fork,
	.in_child = mark_fat_in_child,
	.destroy = destroy,
	.never_waits = true,
};

static size_t segments_in(size_t size)
{
	return (size + SEGMENT - 1) / SEGMENT;
}

static size_t caches_for(size_t size, unsigned int flags)
{
	if (flags & MARK_POOL_LOCAL)
		return 1;
	return fat_min(fat_max(size / SEGMENT, CACHES_LEAST), FAT_THREADS);
}

/* Where the caches start, in a heap that can reach @size. */
static size_t header_bytes(size_t size)
{
	size_t zones = (segments_in(size) + 64 * 64 - 1) / (64 * 64);

	return sizeof(struct fat) + zones * sizeof(struct zone);
}

/* Where @table starts in a heap of fixed size; TABLES gives where they end. */
static size_t table_offset(enum fat_table table, size_t size,
			   unsigned int flags)
{
	size_t offset = header_bytes(size) +
			caches_for(size, flags) * sizeof(struct cache);

	for (enum fat_table before = TABLE_MAP; before < table; before++)
		offset += mark_fat_table_bytes(before, segments_in(size));
	return offset;
}

/* Fills in what is the same with a size and without. @most is the largest size. */
static void init(struct fat *fat, const struct mark_region *blocks, size_t most,
		 const char *name, unsigned int flags)
{
	struct heap *heap = &fat->heap;
	struct mark_heap *handle = &heap->handle;

	mark_fat_init_classes();
	mark_heap_init(heap, &fat_kind, blocks, name, flags);
	heap->generous = true;
	handle->caches = (char *)fat + header_bytes(most);
	handle->cache_stride = heap->shared ? sizeof(struct cache) : 0;
	handle->alloc_slow = heap->annotating ? mark_heap_alloc_annotated :
						mark_fat_alloc_slow;
	handle->free_slow = heap->annotating ? mark_heap_free_annotated :
					       mark_fat_free;
	fat->zones = (struct zone *)(fat + 1);
	fat->key = mark_heap_new_key(fat);
	fat->bin_bytes = fat_min(most / BIN_DIVISOR, BIN_BYTES_GROWING);
	mark_fat_note_top(fat, 0);
}

static struct mark_range find_unused(const struct mark_region *region)
{
	const struct fat *fat = (const struct fat *)region->base;

	return (struct mark_range){ (uintptr_t)granule_address(
					    fat, fat_load(fat->top) * 64),
				    (uintptr_t)region->base + region->size };
}

static struct mark_heap *start(struct fat *fat)
{
	struct heap *heap = &fat->heap;

	if (heap->annotating)
		mark_annotate_create(heap, granule_address(fat, fat->first),
				     blocks_bytes(fat), heap->region.epoch);
	if (heap->shared)
		mark_heaps_add(heap);
	mark_unused_track(&heap->region, find_unused);
	return &heap->handle;
}

/* Leaves alone the pages that are zeroes, which may never have been touched. */
static void clear(char *start, size_t bytes)
{
	for (size_t length; bytes; start += length, bytes -= length) {
		length = fat_min(bytes, GRANULE);
		if (*start || memcmp(start, start + 1, length - 1) != 0)
			memset(start, 0, length);
	}
}

static struct mark_heap *build_sized(const struct mark_region *region,
				     const char *name, unsigned int flags)
{
	char *header =
		(char *)mark_align_up((uintptr_t)region->base, HEAP_CACHE_LINE);
	size_t size = region->size, records = table_offset(TABLES, size, flags);
	uintptr_t first = mark_align_up(
		(uintptr_t)header + fat_max(records, region->header), GRANULE);
	uintptr_t end = ((uintptr_t)region->base + size) & -GRANULE;
	struct fat *fat = (struct fat *)header;

	if (!region->epoch && mark_annotating())
		memset(header, 0, records);
	else if (!region->epoch)
		clear(header, records);
	init(fat, region, size, name, flags);
	/* A local heap's one cache serves whatever index the thread has. */
	fat->heap.handle.nr_caches =
		fat->heap.shared ? caches_for(size, flags) : SIZE_MAX;
	fat->map = (uint32_t *)(header + table_offset(TABLE_MAP, size, flags));
	fat->segments = (struct segment *)(header + table_offset(TABLE_SEGMENTS,
								 size, flags));
	fat->chunks = (struct chunk *)(header +
				       table_offset(TABLE_CHUNKS, size, flags));
	fat->end = segments_in(end - first);
	fat->cacheable = fat->end - (fat->end + 3) / 4;
	fat->base = (char *)(end - fat->end * SEGMENT);
	fat->first = offset_of(fat, (char *)first) / GRANULE;
	fat->usage.size = size;
	fat->top = 1;
	mark_fat_release(fat, fat->first, 64 - fat->first);
	return start(fat);
}

static bool is_fat(size_t size, unsigned int flags)
{
	return flags & MARK_HEAP_FAT && size >= MARK_HEAP_FAT_MIN;
}

struct mark_heap *mark_heap_create(const char *name, size_t size,
				   unsigned int flags)
{
	struct mark_region region;
	size_t page = mark_page_size();

	if (!is_fat(size, flags))
		return mark_slim_create(name, size, flags);
	if (mark_heap_check_request(size, flags))
		return NULL;
	/* A write seal covers whole pages, and must spare the records. */
	size = mark_align_up(size, page);
	if (mark_region_create(&region, name ?: "heap", size,
			       mark_align_up(table_offset(TABLES, size, flags),
					     page),
			       flags))
		return NULL;
	return build_sized(&region, name, flags);
}

struct mark_heap *mark_heap_create_in(void *buffer, size_t size,
				      unsigned int flags)
{
	struct mark_region region;

	if (!is_fat(size, flags))
		return mark_slim_create_in(buffer, size, flags);
	if (mark_heap_check_request(size, flags) ||
	    mark_region_borrow(&region, buffer, size, flags))
		return NULL;
	/* People start afresh by making a heap over the last one. */
	mark_heaps_forget(buffer, size);
	return build_sized(&region, NULL, flags);
}

static struct mark_heap *create_growing(void)
{
	struct mark_region tables[TABLES] = {}, blocks;
	struct fat *fat;

	if (mark_region_create_growing(&tables[TABLE_CACHES],
				       header_bytes(MARK_HEAP_MAX) +
					       CACHES_LEAST *
						       sizeof(struct cache),
				       0))
		return NULL;
	for (enum fat_table table = TABLE_MAP; table < TABLES; table++)
		if (mark_region_create_beyond(&tables[table], tables,
					      table * TABLE_SPACING,
					      mark_fat_table_bytes(table, 1)))
			goto err_destroy_tables;
	if (mark_region_create_beyond(&blocks, tables, TABLES * TABLE_SPACING,
				      SEGMENT))
		goto err_destroy_tables;
	fat = (struct fat *)tables[TABLE_CACHES].base;
	init(fat, &blocks, MARK_HEAP_MAX, "default", 0);
	memcpy(fat->tables, tables, sizeof(tables));
	fat->base = blocks.base;
	fat->map = (uint32_t *)tables[TABLE_MAP].base;
	fat->segments = (struct segment *)tables[TABLE_SEGMENTS].base;
	fat->chunks = (struct chunk *)tables[TABLE_CHUNKS].base;
	fat->tracking = !fat->heap.annotating;
	mark_fat_note_growth(fat);
	return start(fat);

err_destroy_tables:
	destroy_tables(tables);
	return NULL;
}

static struct mark_pool *create_default(void *bottom, size_t size)
{
	if (bottom)
		return (struct mark_pool *)mark_heap_create_in(bottom, size,
							       MARK_HEAP_FAT);
	return (struct mark_pool *)(size ? mark_heap_create("default", size,
							    MARK_HEAP_FAT) :
					   create_growing());
}

const struct mark_pool_kind mark_kind_fat = { .create = create_default };
