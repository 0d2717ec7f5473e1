// SPDX-License-Identifier: MIT
/*
 * The fat heap's slow paths: refilling a class that is empty, and relieving one
 * that is full. In a local heap no call changes the segregated fit twice.
 *
 * A class's limit starts at 0 and rises with each miss. It stays low for small
 * classes: a long LIFO list scatters what a program allocates together, while
 * blocks that go back to their pages are sorted again for free. A class that
 * keeps overflowing is drained, for a large structure is being taken apart, and
 * each block that stayed would keep a page from becoming whole.
 */
#include "heap/fat/fat_page.h"

#define NOINLINE __attribute__((noinline))

/* A class may cache so many bytes, or so many blocks if that is more. */
#define CLASS_BYTES (64 << 10)
#define CLASS_BLOCKS 32

MARK_INLINE void move_limit(struct fat *fat, struct cache *cache, size_t cls,
			    ptrdiff_t blocks)
{
	cache->limit[cls] += blocks;
	MARK_WRITE(cache->fast.room[cls], cache->fast.room[cls] + blocks);
	cache->granted += blocks * cache->fast.size[cls];
	fat->granted += blocks * cache->fast.size[cls];
}

/* Raises the limit of @cls by @blocks, if the budget allows. */
MARK_INLINE bool grant(struct fat *fat, struct cache *cache, size_t cls,
		       size_t blocks)
{
	size_t bytes = blocks * cache->fast.size[cls];

	if (cache->granted + bytes > fat->share ||
	    fat->granted + bytes > fat->budget)
		return false;
	move_limit(fat, cache, cls, blocks);
	return true;
}

MARK_INLINE bool may_grow(const struct cache *cache, size_t cls)
{
	return cache->limit[cls] * cache->fast.size[cls] <= CLASS_BYTES / 2 ||
	       cache->limit[cls] < CLASS_BLOCKS;
}

MARK_INLINE bool double_limit(struct fat *fat, struct cache *cache, size_t cls)
{
	return grant(fat, cache, cls,
		     cache->limit[cls] < 8 ? 8 : cache->limit[cls]);
}

/* Gives back a list of @count blocks, which is 1 unless they share a page. */
MARK_INLINE void give(struct fat *fat, void *first, void *last, size_t count,
		      size_t cls)
{
	if (cls < fat->heap.paged)
		page_give(fat, first, last, count);
	else
		mark_slim_give(&fat->heap.slim, first);
}

/*
 * Gives back up to @most blocks of @cls, and returns their number. Only the
 * list can tell: a thread that was cancelled may have left its count one out.
 */
MARK_INLINE size_t evict(struct fat *fat, struct cache *cache, size_t cls,
			 size_t most)
{
	struct mark_heap_link *block = cache->fast.head[cls];
	size_t size = cache->fast.size[cls];
	size_t count = 0;

	while (block && count < most) {
		struct mark_heap_link *last, *first = block;
		size_t before = count;

		/* Neighbours from one page go back as one. */
		do {
			last = block;
			block = fat_follow(fat, last, size);
		} while (++count < most && block && cls < fat->heap.paged &&
			 page_of(block) == page_of(first));
		give(fat, first, last, count - before, cls);
	}
	fat->heap.used -= count * size;
	cache->fast.head[cls] = block;
	MARK_WRITE(cache->fast.room[cls], cache->fast.room[cls] + count);
	return count;
}

/*
 * The budget is spent, so each class in turn gives up half of its empty places;
 * or, if its blocks are larger than those of @cls, one that is filled.
 */
MARK_INLINE void reclaim(struct fat *fat, struct cache *cache, size_t cls)
{
	size_t other = cache->hand;

	cache->hand = other + 1 < MARK_HEAP_CLASSES ? other + 1 : 0;
	if (other > cls && !cache->fast.room[other])
		evict(fat, cache, other, 1);
	move_limit(fat, cache, other,
		   -(ptrdiff_t)(cache->fast.room[other] + 1) / 2);
}

/* Makes room for a block of @cls, unless other classes deserve it more. */
MARK_INLINE bool widen(struct fat *fat, struct cache *cache, size_t cls)
{
	if (cls < fat->heap.paged && double_limit(fat, cache, cls))
		return true;
	if (cache->granted + cache->fast.size[cls] > fat->share)
		reclaim(fat, cache, cls);
	return grant(fat, cache, cls, 1);
}

/* Takes @block for a class that is full, or for a thread with no cache. */
static NOINLINE void overflow(struct fat *fat, struct cache *cache, void *block,
			      size_t cls)
{
	if (fat->heap.seals & MARK_SEAL_WRITE)
		return;
	if (cache && !cache->draining[cls]) {
		if (!may_grow(cache, cls))
			cache->draining[cls] = cls < fat->heap.paged;
		else if (widen(fat, cache, cls) &&
			 mark_heap_cache_push(&cache->fast, cls, block))
			return;
	}
	fat->heap.used -= heap_class_bytes(cls);
	give(fat, block, block, 1, cls);
}

/* Makes the lock pay: leaves room in a full class for the next frees too. */
static void evict_batch(struct fat *fat, struct cache *cache, size_t cls)
{
	size_t limit = cache->limit[cls];

	if (!cache->draining[cls]) {
		evict(fat, cache, cls, fat_min(limit / 2, FAT_SHARED_BATCH));
		return;
	}
	evict(fat, cache, cls, fat_min(limit, FAT_SHARED_BATCH));
	if (limit >= FAT_SHARED_BATCH)
		move_limit(fat, cache, cls, -FAT_SHARED_BATCH / 2);
	/* It may have been drained to nothing before there were threads. */
	cache->draining[cls] = limit >= FAT_SHARED_BATCH / 2;
}

/* overflow(), under the lock if there is one. */
static NOINLINE void spill(struct fat *fat, struct cache *cache, void *block,
			   size_t cls)
{
	struct heap *heap = &fat->heap;

	if (heap_lock_or_free(heap, block))
		return;
	overflow(fat, cache, block, cls);
	if (heap->shared && cache && !heap->seals && cls < heap->paged &&
	    !cache->fast.room[cls])
		evict_batch(fat, cache, cls);
	heap_unlock(heap);
}

/* Makes a full class smaller by one block. */
static NOINLINE void drain(struct fat *fat, struct cache *cache, size_t cls)
{
	move_limit(fat, cache, cls, -evict(fat, cache, cls, 1));
}

/* With no lock to pay for, a class is drained a block at a time. */
MARK_INLINE void spill_unlocked(struct fat *fat, struct cache *cache,
				void *block, size_t cls)
{
	if (mark_unlikely(!cache->draining[cls])) {
		overflow(fat, cache, block, cls);
		return;
	}
	fat->heap.used -= cache->fast.size[cls];
	if (page_give(fat, block, block, 1) && mark_unlikely(cache->limit[cls]))
		drain(fat, cache, cls);
}

void mark_fat_spill_local(struct mark_heap *handle, void *block, size_t cls)
{
	spill_unlocked((struct fat *)handle, (struct cache *)handle->cache,
		       block, cls);
}

void mark_fat_spill_shared(struct mark_heap *handle, void *block, size_t cls)
{
	struct fat *fat = (struct fat *)handle;
	struct cache *cache =
		(struct cache *)fat->caches[mark_heap_thread_number];

	if (mark_likely(heap_needs_no_lock(&fat->heap)))
		spill_unlocked(fat, cache, block, cls);
	else
		spill(fat, cache, block, cls);
}

void mark_fat_free(struct mark_heap *handle, void *block)
{
	struct fat *fat = (struct fat *)handle;
	struct cache *cache;
	size_t cls;

	if (!heap_may_free(&fat->heap, block, &cls))
		return;
	if (cls == TAG_PLAIN) {
		mark_heap_free_plain(&fat->heap, block);
		return;
	}
	cache = fat_cache(fat) ?: mark_fat_open(fat);
	if (cache && !MARK_READ(fat->heap.seals))
		mark_heap_cache_put(&cache->fast, cls, block);
	else
		spill(fat, cache, block, cls);
}

/* Returns one block from a page, and leaves any others in @cache. */
MARK_INLINE void *refill_small(struct fat *fat, struct cache *cache, size_t cls,
			       size_t size)
{
	struct page *page = fat->pages[cls];
	struct mark_heap_link *block;
	size_t count = 1;

	/* In a local heap, making a page is work enough for one call. */
	if (cache && (page || fat->heap.shared)) {
		cache->draining[cls] = false;
		if (may_grow(cache, cls))
			double_limit(fat, cache, cls);
		count += cache->limit[cls];
	}
	if (page)
		page_verify(fat, page);
	else
		page = page_create(fat, cls, size);
	if (!page)
		return NULL;
	block = page_take(fat, page, &count);
	if (cache) {
		cache->fast.head[cls] = fat_follow(fat, block, size);
		MARK_WRITE(cache->fast.room[cls],
			   cache->limit[cls] - count + 1);
	}
	heap_count_used(&fat->heap, count * size);
	mark_heap_header_of(block)->tag = slim_tag(&fat->heap.slim, cls);
	return block;
}

MARK_INLINE void *refill_large(struct heap *heap, size_t cls, size_t size)
{
	void *block = heap_take(heap, size - CELL, cls);

	if (!block)
		return NULL;
	/* It came with a scrap too small to split off, so is of no class. */
	if (slim_bytes(block) != size)
		mark_heap_header_of(block)->tag =
			slim_tag(&heap->slim, TAG_PLAIN);
	heap_count_used(heap, slim_bytes(block));
	return block;
}

/* @cache, if there is one, has no block of @cls. */
static NOINLINE void *refill(struct fat *fat, struct cache *cache, size_t cls)
{
	size_t size = cache ? cache->fast.size[cls] : heap_class_bytes(cls);

	if (fat->heap.seals)
		return NULL;
	return cls < fat->heap.paged ? refill_small(fat, cache, cls, size) :
				       refill_large(&fat->heap, cls, size);
}

MARK_INLINE void *alloc_class(struct fat *fat, size_t cls)
{
	struct cache *cache = fat_cache(fat) ?: mark_fat_open(fat);
	struct heap *heap = &fat->heap;
	void *block;

	/* It is closed, or its list is damaged. */
	if (cache && cache->fast.head[cls]) {
		if (MARK_READ(heap->seals))
			return NULL;
		block = mark_heap_cache_pop(&cache->fast, cls);
		if (!block)
			mark_slim_damaged(&heap->slim, cache->fast.head[cls]);
		return block;
	}
	block = heap_lock_or_alloc(heap, heap_class_bytes(cls) - CELL,
				   MARK_ALIGN);
	if (block)
		return block;
	block = refill(fat, cache, cls);
	heap_unlock(heap);
	return block;
}

/*
 * Gives back a batch from this thread's cache, largest first, so that no other
 * thread waits for all of it. Returns false if there was nothing to give.
 */
static bool shed(struct fat *fat)
{
	struct cache *cache = fat_cache(fat);
	size_t left = FAT_SHARED_BATCH;

	if (!cache)
		return false;
	heap_lock(&fat->heap);
	for (size_t cls = MARK_HEAP_CLASSES;
	     left && !(fat->heap.seals & MARK_SEAL_WRITE) && cls--;)
		left -= evict(fat, cache, cls, left);
	heap_unlock(&fat->heap);
	return left < FAT_SHARED_BATCH;
}

void mark_fat_flush(struct heap *heap)
{
	while (shed((struct fat *)heap))
		;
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
static NOINLINE void *alloc_anyhow(struct fat *fat, size_t bytes, size_t align)
{
	bool has_class = bytes < fat->heap.below && align <= MARK_ALIGN;
	void *block;

	do {
		block = mark_heap_alloc_plain(&fat->heap, bytes, align);
		if (!block && has_class)
			block = take_larger(fat, mark_heap_class(bytes));
	} while (!block && !MARK_READ(fat->heap.seals) &&
		 bytes <= fat->heap.slim.most && shed(fat));
	return block;
}

MARK_INLINE void *try_alloc(struct fat *fat, size_t bytes, size_t align)
{
	void *block = NULL;

	if (bytes < fat->heap.below && align <= MARK_ALIGN)
		block = alloc_class(fat, mark_heap_class(bytes));
	return block ?: alloc_anyhow(fat, bytes, align);
}

void *mark_fat_try_alloc(struct heap *heap, size_t bytes, size_t align)
{
	return try_alloc((struct fat *)heap, bytes, align);
}

void *mark_fat_alloc(struct mark_heap *handle, size_t bytes)
{
	struct fat *fat = (struct fat *)handle;

	return try_alloc(fat, bytes, MARK_ALIGN) ?:
						   mark_heap_refuse(&fat->heap);
}
