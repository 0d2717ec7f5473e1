/* SPDX-License-Identifier: MIT */
/*
 * The fat heap: a cache for each thread, in front of the segregated fit.
 *
 * A small class is refilled from pages: blocks of the segregated fit, each cut
 * into blocks of one class. A large class is refilled with one such block.
 */
#ifndef MARK_HEAP_FAT_H
#define MARK_HEAP_FAT_H

#include "heap/heap.h"

/* The most bytes that one thread caches, and that all threads do. */
#define FAT_CACHE_MAX (8 << 20)
#define FAT_CACHES_MAX (128 << 20)

/* A local heap keeps each call short; a shared one makes its lock pay. */
#define FAT_LOCAL_BATCH 4
#define FAT_SHARED_BATCH 128

/* Threads beyond this number, less one, have no cache and always lock. */
#define FAT_THREADS 512

/* A class has pages if one holds 8 blocks. Small heaps have smaller pages. */
#define FAT_PAGE_MAX (16 << 10)
#define FAT_PAGE_BLOCKS 8
#define FAT_PAGED_CLASSES 40

/**
 * struct page - Blocks of one class; the info in their headers leads here
 * @next: The next of the class that has a block to give, in a ring.
 * @prev: The one before.
 * @free: The blocks that it has to give, linked as in a cache.
 * @nr_free: Their number, cut or not.
 * @capacity: How many blocks it has in all.
 * @cls: Their class.
 * @size: The bytes in each.
 * @blocks: The first one's header.
 */
struct __attribute__((may_alias)) page {
	struct page *next;
	struct page *prev;
	struct mark_heap_link *free;
	uint32_t nr_free;
	uint32_t capacity;
	uint32_t cls;
	uint32_t size;
	char blocks[];
};

/**
 * struct cache - One thread's cache, in a block of the heap
 * @fast: What the inline paths use.
 * @limit: How many blocks of each class it may hold. Changed under the lock.
 * @draining: The class overflowed its highest limit since its last refill.
 * @granted: Their bytes in all.
 * @hand: The class that is next asked to give up some of its limit.
 */
struct cache {
	struct mark_heap_cache fast;
	uint32_t limit[MARK_HEAP_CLASSES];
	bool draining[MARK_HEAP_CLASSES];
	size_t granted;
	size_t hand;
};

/**
 * struct fat - The header of a fat heap; its lock guards all that changes
 * @heap: What it shares with a slim one.
 * @page_bytes: The size of a page.
 * @batch: How many blocks one call may take from a page.
 * @budget: What the caches' limits may add up to.
 * @granted: What they do add up to.
 * @share: What one cache may have.
 * @nr_caches: The number of caches.
 * @pages: For each class, the page to take from next.
 * @caches: If it is shared, each thread's cache, by the thread's number.
 */
struct fat {
	struct heap heap;
	size_t page_bytes;
	size_t batch;
	size_t budget;
	size_t granted;
	size_t share;
	size_t nr_caches;
	struct page *pages[FAT_PAGED_CLASSES];
	struct mark_heap_cache *caches[];
};

static inline size_t fat_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* From the start of a page to the end of the last block that it could hold. */
static inline size_t fat_page_end(const struct fat *fat)
{
	return sizeof(struct page) + CELL + fat->page_bytes;
}

/* This thread's cache, or NULL. */
static inline struct cache *fat_cache(struct fat *fat)
{
	struct mark_heap_cache *fast = mark_heap_cache_of(&fat->heap.handle);

	return fast == NO_CACHE ? NULL : (struct cache *)fast;
}

static inline size_t fat_held(const struct cache *cache, size_t cls)
{
	return cache->limit[cls] - MARK_READ(cache->fast.room[cls]);
}

/* fat_cache.c: the operations of &struct heap_front. */
void *mark_fat_alloc(struct mark_heap *handle, size_t bytes);
void mark_fat_free(struct mark_heap *handle, void *block);
void *mark_fat_try_alloc(struct heap *heap, size_t bytes, size_t align);
void mark_fat_flush(struct heap *heap);

/* The spill of a local heap's cache, and of a shared one's. */
void mark_fat_spill_local(struct mark_heap *handle, void *block, size_t cls);
void mark_fat_spill_shared(struct mark_heap *handle, void *block, size_t cls);

/* fat_thread.c. Makes this thread's cache, or returns NULL: not yet. */
struct cache *mark_fat_open(struct fat *fat);
struct cache *mark_fat_new_cache(struct fat *fat);
void mark_fat_refresh(struct heap *heap);
void mark_fat_forked(struct heap *heap);
size_t mark_fat_cached_bytes(struct fat *fat);

/* fat_check.c */
int mark_fat_check(struct heap *heap, size_t *used);

#endif /* MARK_HEAP_FAT_H */
