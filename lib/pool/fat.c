// SPDX-License-Identifier: MIT
/* The fat heap: refilling a cache that is empty, and relieving a full one. */
#include "pool/fat.h"

/* A local heap keeps each call short; a shared one makes its lock pay. */
#define LOCAL_EFFORT 10
#define SHARED_EFFORT 128

/* A limit rises in steps, so that an idle thread claims little. */
#define LIMIT_STEP (128 << 10)

static size_t min(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Moves @cache's limit towards its fair share of the budget. */
static void adjust_limit(struct fat *fat, struct cache *cache)
{
	size_t share = min(fat->budget / 2 / fat->nr_caches, FAT_CACHE_MAX);
	size_t step = min(fat->budget - fat->granted, LIMIT_STEP);
	ptrdiff_t change = min(share, cache->limit + step) - cache->limit;

	fat->granted += change;
	cache->limit += change;
	MARK_WRITE(cache->fast.room, cache->fast.room + change);
}

/* Gives back some of class @cls, then of the others in turn. */
static void evict(struct fat *fat, struct cache *cache, size_t cls)
{
	struct mark_heap_link **head = cache->fast.head;
	int effort = fat->effort;
	size_t bytes = 0;

	for (;;) {
		if (head[cls])
			bytes += mark_fat_give(fat, &head[cls], cls, &effort);
		if (--effort <= 0)
			break;
		if (!head[cache->hand] && ++cache->hand == MARK_HEAP_CLASSES)
			cache->hand = 0;
		cls = cache->hand;
	}
	MARK_WRITE(cache->fast.room, cache->fast.room + bytes);
}

static bool evict_largest(struct fat *fat, struct cache *cache)
{
	size_t cls = MARK_HEAP_CLASSES;

	if (fat->heap.seals & MARK_SEAL_WRITE)
		return false;
	while (cls--) {
		if (cache->fast.head[cls]) {
			evict(fat, cache, cls);
			return true;
		}
	}
	return false;
}

/* Locks for a little at a time, so that no other thread waits for it all. */
static bool shed(struct fat *fat, struct cache *cache)
{
	bool progress;

	if (!cache)
		return false;
	heap_lock(&fat->heap);
	progress = evict_largest(fat, cache);
	heap_unlock(&fat->heap);
	return progress;
}

/* Returns one block from a page, and leaves any others in @cache. */
static void *refill_small(struct fat *fat, struct cache *cache, size_t cls)
{
	ptrdiff_t room = cache && !cache->fast.head[cls] ? cache->fast.room : 0;
	struct slim *slim = &fat->heap.slim;
	struct mark_heap_link *block;
	size_t bytes;

	block = mark_fat_take(fat, cls, room, &bytes);
	if (!block)
		return NULL;
	if (!mark_heap_link_sound(block, slim->key))
		mark_slim_damaged(slim, block);
	if (block->next) {
		cache->fast.head[cls] = block->next;
		MARK_WRITE(cache->fast.room,
			   room - bytes + cache->fast.size[cls]);
	}
	heap_count_used(&fat->heap, bytes);
	mark_heap_header_of(block)->tag = slim_tag(slim, cls);
	return block;
}

static void *refill_large(struct heap *heap, size_t cls)
{
	size_t size = heap_class_bytes(cls);
	void *block = mark_heap_take(heap, size - CELL, cls);

	if (!block)
		return NULL;
	/* It came with a scrap too small to split off, so is of no class. */
	if (slim_bytes(block) != size)
		mark_heap_header_of(block)->tag =
			slim_tag(&heap->slim, TAG_PLAIN);
	heap_count_used(heap, slim_bytes(block));
	return block;
}

static void *refill(struct fat *fat, struct cache *cache, size_t cls)
{
	if (fat->heap.seals)
		return NULL;
	if (cache && cache->fast.room < (ptrdiff_t)fat->page_bytes) {
		adjust_limit(fat, cache);
		/* What it holds is not what the thread asks for. */
		if (cache->fast.room < (ptrdiff_t)fat->page_bytes)
			evict(fat, cache, cache->hand);
	}
	return cls < fat->heap.paged ? refill_small(fat, cache, cls) :
				       refill_large(&fat->heap, cls);
}

static void *alloc_class(struct fat *fat, struct cache *cache, size_t cls)
{
	struct heap *heap = &fat->heap;
	void *block;

	if (cache && cache->fast.head[cls]) {
		if (MARK_READ(heap->seals))
			return NULL;
		block = mark_heap_cache_pop(&cache->fast, cls);
		if (!block)
			mark_slim_damaged(&heap->slim, cache->fast.head[cls]);
		return block;
	}
	heap_lock(heap);
	block = refill(fat, cache, cls);
	heap_unlock(heap);
	return block;
}

/* A block of the first class from @cls on that has one on a page. */
static void *take_larger(struct fat *fat, size_t cls)
{
	void *block = NULL;

	heap_lock(&fat->heap);
	for (; !block && cls < fat->heap.paged; cls++)
		if (fat->pages[cls])
			block = refill(fat, NULL, cls);
	heap_unlock(&fat->heap);
	return block;
}

/* Settles for a block of no class, or of a larger one, and empties the cache. */
static __attribute__((noinline)) void *
alloc_anyhow(struct fat *fat, struct cache *cache, size_t bytes, size_t align)
{
	bool has_class = bytes < fat->heap.below && align <= MARK_ALIGN;
	void *block;

	do {
		block = mark_heap_alloc_plain(&fat->heap, bytes, align);
		if (!block && has_class)
			block = take_larger(fat, mark_heap_class(bytes));
	} while (!block && !MARK_READ(fat->heap.seals) &&
		 bytes <= fat->heap.slim.most && shed(fat, cache));
	return block;
}

static void *fat_alloc(struct heap *heap, size_t bytes, size_t align)
{
	struct fat *fat = (struct fat *)heap;
	struct cache *cache = fat_cache(fat) ?: mark_fat_open(fat);
	void *block = NULL;

	if (bytes < heap->below && align <= MARK_ALIGN)
		block = alloc_class(fat, cache, mark_heap_class(bytes));
	return block ?: alloc_anyhow(fat, cache, bytes, align);
}

static void give_back(struct fat *fat, struct cache *cache,
		      struct mark_heap_link *block, size_t cls)
{
	uint64_t key = fat->heap.slim.key;
	int effort = 1;

	if (!cache) {
		mark_heap_set_link(block, NULL, key);
		mark_fat_give(fat, &block, cls, &effort);
		return;
	}
	/* Overfill it: this block is then the first to leave. */
	mark_heap_set_link(block, cache->fast.head[cls], key);
	cache->fast.head[cls] = block;
	MARK_WRITE(cache->fast.room, cache->fast.room - cache->fast.size[cls]);
	adjust_limit(fat, cache);
	if (cache->fast.room < 0)
		evict(fat, cache, cls);
}

static void fat_free(struct heap *heap, void *block, size_t cls)
{
	struct fat *fat = (struct fat *)heap;
	struct cache *cache = fat_cache(fat) ?: mark_fat_open(fat);

	if (cache && !MARK_READ(heap->seals) &&
	    mark_heap_cache_push(&cache->fast, cls, block))
		return;
	heap_lock(heap);
	if (!(heap->seals & MARK_SEAL_WRITE))
		give_back(fat, cache, block, cls);
	heap_unlock(heap);
}

static struct mark_heap_cache *fat_own_cache(struct heap *heap)
{
	return mark_heap_cache_of(&heap->handle);
}

static void fat_flush(struct heap *heap)
{
	struct fat *fat = (struct fat *)heap;

	while (shed(fat, fat_cache(fat)))
		;
}

static void fat_stats(struct heap *heap, struct mark_pool_stats *stats)
{
	struct fat *fat = (struct fat *)heap;

	/* A block that goes from cache to cache meanwhile may count twice. */
	stats->used -= min(stats->used, mark_fat_cached_bytes(fat));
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

	fat->effort = heap->shared ? SHARED_EFFORT : LOCAL_EFFORT;
	fat->budget = min(size / 4, FAT_CACHES_MAX);
	fat->page_bytes = min(size / 256, FAT_PAGE_MAX);
	heap->paged = classes_within(fat->page_bytes / FAT_PAGE_BLOCKS);
	heap->below =
		heap_class_bytes(classes_within(size / 32) - 1) - CELL + 1;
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
	.cache = fat_own_cache,
	.alloc = fat_alloc,
	.free = fat_free,
	.flush = fat_flush,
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
