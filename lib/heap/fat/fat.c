// SPDX-License-Identifier: MIT
/* Making a fat heap, and its table of operations. */
#include "heap/fat/fat.h"

static void fat_stats(struct heap *heap, struct mark_pool_stats *stats)
{
	struct fat *fat = (struct fat *)heap;

	/* A block that goes from cache to cache meanwhile may count twice. */
	stats->used -= fat_min(stats->used, mark_fat_cached_bytes(fat));
	for (size_t cls = 0; cls < heap->paged; cls++)
		if (fat->pages[cls] &&
		    heap_class_bytes(cls) > stats->largest_free)
			stats->largest_free = heap_class_bytes(cls);
}

static size_t fat_header_bytes(unsigned int flags)
{
	size_t threads = flags & MARK_POOL_LOCAL ? 0 : FAT_THREADS;

	return sizeof(struct fat) + threads * sizeof(struct mark_heap_cache *);
}

/* How many classes have blocks of at most @bytes. */
static size_t classes_within(size_t bytes)
{
	size_t count = 0;

	while (count < MARK_HEAP_CLASSES && heap_class_bytes(count) <= bytes)
		count++;
	return count;
}

static bool fat_init(struct heap *heap)
{
	struct fat *fat = (struct fat *)heap;
	size_t size = heap->slim.most;
	struct cache *cache;
	size_t classes;

	fat->batch = heap->shared ? FAT_SHARED_BATCH : FAT_LOCAL_BATCH;
	fat->budget = fat_min(size / 4, FAT_CACHES_MAX);
	fat->page_bytes = fat_min(size / 256, FAT_PAGE_MAX);
	heap->paged = classes_within(fat->page_bytes / FAT_PAGE_BLOCKS);
	classes = classes_within(size / 32);
	heap->below = classes ? heap_class_bytes(classes - 1) - CELL + 1 : 0;
	if (heap->shared) {
		heap->handle.cache = NULL;
		heap->handle.caches = fat->caches;
		for (size_t i = 0; i < FAT_THREADS; i++)
			fat->caches[i] = NO_CACHE;
		return true;
	}
	cache = mark_fat_new_cache(fat);
	if (cache)
		heap->handle.cache = &cache->fast;
	return cache;
}

static const struct heap_front fat_front = {
	.header_bytes = fat_header_bytes,
	.init = fat_init,
	.alloc = mark_fat_alloc,
	.free = mark_fat_free,
	.try_alloc = mark_fat_try_alloc,
	.flush = mark_fat_flush,
	.refresh = mark_fat_refresh,
	.stats = fat_stats,
	.forked = mark_fat_forked,
	.check = mark_fat_check,
};

static const struct heap_front *front_for(unsigned int flags)
{
	return flags & MARK_HEAP_FAT ? &fat_front : NULL;
}

struct mark_heap *mark_heap_create(const char *name, size_t size,
				   unsigned int flags)
{
	return mark_heap_make(front_for(flags), name, size, flags);
}

struct mark_heap *mark_heap_create_in(void *buffer, size_t size,
				      unsigned int flags)
{
	return mark_heap_make_in(front_for(flags), buffer, size, flags);
}

static struct mark_pool *create_default(void *bottom, size_t size)
{
	return mark_heap_make_default(&fat_front, bottom, size);
}

const struct mark_pool_kind mark_kind_fat = { .create = create_default };
