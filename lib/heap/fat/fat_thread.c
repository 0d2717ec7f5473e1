// SPDX-License-Identifier: MIT
/*
 * The life of a thread's caches. A thread has a number, and each shared heap a
 * table of caches by number. No thread points at a heap, so a heap can go
 * before its threads do; a thread that ends looks through the list of heaps.
 */
#include "heap/fat/fat.h"

#include "pool/annotate.h"
#include "heap/routing.h"

/*
 * A thread gets its number after this many calls. A brief one then never pays
 * for a cache, and nor does libc's last free() in a thread, which comes after
 * the destructors that would return it.
 */
#define PROBATION 16

static MARK_TLS unsigned char calls;

static pthread_key_t ending;
static bool have_key;

/* Guarded by the lock of the list of heaps. */
static bool taken[FAT_THREADS];

/* The slots in which @fat's caches are, some of them NO_CACHE. */
static struct mark_heap_cache **slots(struct fat *fat, size_t *count)
{
	*count = fat->heap.shared ? FAT_THREADS : 1;
	return fat->heap.shared ? fat->caches : &fat->heap.handle.cache;
}

static void set_gates(const struct heap *heap, struct mark_heap_cache *fast)
{
	bool open = !heap->seals && !heap->annotating && !heap->diverted;
	size_t span = open ? heap->slim.end * CELL / MARK_ALIGN : 0;

	/* Once closed by a write seal, it is read-only. */
	if (fast->span == span)
		return;
	MARK_WRITE(fast->span, span);
	MARK_WRITE(fast->below, open ? heap->below : 0);
}

void mark_fat_refresh(struct heap *heap)
{
	size_t count;
	struct mark_heap_cache **slot = slots((struct fat *)heap, &count);

	for (size_t i = 0; i < count; i++)
		if (slot[i] != NO_CACHE)
			set_gates(heap, slot[i]);
}

size_t mark_fat_cached_bytes(struct fat *fat)
{
	size_t count, bytes = 0;
	struct mark_heap_cache **slot = slots(fat, &count);

	for (size_t i = 0; i < count; i++) {
		if (slot[i] == NO_CACHE)
			continue;
		for (size_t cls = 0; cls < MARK_HEAP_CLASSES; cls++)
			bytes += fat_held((struct cache *)slot[i], cls) *
				 slot[i]->size[cls];
	}
	return bytes;
}

/* Threads share half the budget; the rest is for those slow to give up more. */
static void count_caches(struct fat *fat, int change)
{
	size_t shared_out = fat->heap.shared ? fat->budget / 2 : fat->budget;

	fat->nr_caches += change;
	fat->share = fat_min(shared_out / (fat->nr_caches ?: 1), FAT_CACHE_MAX);
}

struct cache *mark_fat_new_cache(struct fat *fat)
{
	struct heap *heap = &fat->heap;
	struct cache *cache = heap_take(heap, sizeof(*cache), TAG_CACHE);

	if (!cache)
		return NULL;
	if (heap->annotating)
		mark_annotate_alloc(heap, cache, sizeof(*cache));
	*cache = (struct cache){
		.fast.base = (uintptr_t)heap->slim.cells,
		.fast.key = heap->slim.key,
		.fast.page_end = fat_page_end(fat),
		.fast.heap = &heap->handle,
		.fast.spill = heap->shared ? mark_fat_spill_shared :
					     mark_fat_spill_local,
	};
	for (size_t cls = 0; cls < MARK_HEAP_CLASSES; cls++)
		cache->fast.size[cls] = heap_class_bytes(cls);
	set_gates(heap, &cache->fast);
	heap->overhead += slim_bytes(cache);
	count_caches(fat, 1);
	return cache;
}

static void forget_cache(struct fat *fat, size_t number)
{
	fat->granted -= ((struct cache *)fat->caches[number])->granted;
	count_caches(fat, -1);
	fat->caches[number] = NO_CACHE;
}

static void close_cache(struct fat *fat)
{
	struct cache *cache = fat_cache(fat);
	struct heap *heap = &fat->heap;

	if (!cache)
		return;
	mark_fat_flush(heap);
	heap_lock(heap);
	if (!(heap->seals & MARK_SEAL_WRITE)) {
		forget_cache(fat, mark_heap_thread_number);
		heap->overhead -= slim_bytes(cache);
		if (heap->annotating)
			mark_annotate_free(heap, cache, sizeof(*cache));
		mark_slim_give(&heap->slim, cache);
	}
	heap_unlock(heap);
}

static void end_thread(void *unused __attribute__((unused)))
{
	mark_routing.cache = NO_CACHE;
	mark_annotate_enter();
	for (struct heap *heap = mark_heaps_lock(); heap; heap = heap->next)
		if (heap->front)
			close_cache((struct fat *)heap);
	taken[mark_heap_thread_number] = false;
	mark_heap_thread_number = 0;
	mark_heaps_unlock();
	mark_annotate_leave();
}

static void begin_thread(void)
{
	size_t number = 1;

	mark_heaps_lock();
	while (number < FAT_THREADS && taken[number])
		number++;
	if (number < FAT_THREADS) {
		taken[number] = true;
		mark_heap_thread_number = number;
	}
	mark_heaps_unlock();
	/* This may call malloc(), so no lock is held. */
	if (mark_heap_thread_number && pthread_setspecific(ending, taken))
		end_thread(NULL);
}

/* Early, as glibc sets its first 32 keys without allocating. */
static __attribute__((constructor(101))) void create_key(void)
{
	MARK_WRITE(have_key, !pthread_key_create(&ending, end_thread));
}

struct cache *mark_fat_open(struct fat *fat)
{
	struct heap *heap = &fat->heap;
	struct cache *cache;

	if (calls < PROBATION && MARK_READ(have_key) && ++calls == PROBATION)
		begin_thread();
	if (!mark_heap_thread_number)
		return NULL;
	heap_lock(heap);
	cache = fat_cache(fat);
	if (!cache && !heap->seals) {
		cache = mark_fat_new_cache(fat);
		if (cache)
			fat->caches[mark_heap_thread_number] = &cache->fast;
	}
	heap_unlock(heap);
	return cache;
}

/*
 * The other threads ran on while fork() copied pinned pages one by one, so
 * their lists cannot be trusted. In the child their blocks stay in use.
 */
void mark_fat_forked(struct heap *heap)
{
	struct fat *fat = (struct fat *)heap;

	for (size_t number = 1; number < FAT_THREADS; number++) {
		taken[number] = number == mark_heap_thread_number;
		if (!taken[number] && fat->caches[number] != NO_CACHE)
			forget_cache(fat, number);
	}
}
