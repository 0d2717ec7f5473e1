// SPDX-License-Identifier: MIT
/*
 * Which cache is whose. A thread has an index, and each shared heap an array of
 * caches. No thread points at a heap, so a heap can go before its threads do;
 * and a thread that ends leaves its caches to the next that gets its index.
 */
#include "heap/fat/fat.h"

#include "core/constructor.h"
#include "pool/annotate.h"
#include "pool/default.h"

/*
 * A thread gets its index when it first allocates, or at this many frees. libc's
 * last few frees in a thread come after the destructor that would return it.
 */
#define PROBATION 16

/* These indices are soon taken again, so their threads leave full caches. */
#define WARM_INDICES 8

/*
 * The most on one list. A heap of fixed size has shorter lists, as each block
 * on them may keep a slab from other threads.
 */
#define BIN_BLOCKS_SIZED 128
#define BIN_BLOCKS_GROWING 1024
#define BIN_BYTES_MAX (512 << 10)

static MARK_TLS unsigned char calls;

static pthread_key_t ending;
static bool have_key;

static uint64_t taken[FAT_THREADS / 64];
size_t mark_fat_threads;

/*
 * A thread that first allocates in or after its last round of destructors never
 * returns its index. But libc gives its memory to a later thread, which then knows
 * that it has ended. So each thread leaves a claim here, by a hash of where its
 * thread-local variables are: that address times FAT_THREADS, plus its index.
 */
#define CLAIM_BITS 9
static uint64_t claims[1 << CLAIM_BITS];

bool mark_fat_borrow_index(size_t index)
{
	return !(fat_load(taken[index / 64]) & bit_at(index)) &&
	       !(fat_or(taken[index / 64], bit_at(index)) & bit_at(index));
}

void mark_fat_return_index(size_t index)
{
	fat_clear(taken[index / 64], bit_at(index));
}

static uint64_t own_claim(void)
{
	return (uint64_t)(uintptr_t)&calls * FAT_THREADS;
}

static uint64_t *own_claim_slot(void)
{
	return &claims[own_claim() * 0x9e3779b97f4a7c15 >> (64 - CLAIM_BITS)];
}

static void take_free_index(void)
{
	for (size_t i = 0; i < FAT_THREADS / 64; i++) {
		uint64_t word = fat_load(taken[i]);

		while (~word) {
			/* Adding 1 finds the lowest bit that is clear. */
			if (fat_cas(taken[i], word, word | (word + 1))) {
				mark_heap_thread = i * 64 + bit_lowest(~word);
				fat_add(mark_fat_threads, 1);
				return;
			}
		}
	}
}

static void take_index(void)
{
	uint64_t left = fat_load(*own_claim_slot()) - own_claim();

	if (left < FAT_THREADS) {
		mark_heap_thread = left;
		return;
	}
	take_free_index();
	if (mark_heap_thread != UINT32_MAX)
		fat_store(*own_claim_slot(), own_claim() + mark_heap_thread);
}

/*
 * Empties this thread's cache of the default pool. No other heap is sure to exist
 * still, and no other would grow for lack of the cached blocks.
 */
static void leave_default_pool(void)
{
	struct mark_pool *pool =
		__atomic_load_n(&mark_default.target, __ATOMIC_ACQUIRE);
	struct heap *heap = pool ? (struct heap *)mark_heap_of(pool) : NULL;

	if (!heap || heap->kind->free != mark_fat_free || !heap->shared)
		return;
	mark_annotate_enter();
	mark_fat_close_own(to_fat(heap));
	mark_annotate_leave();
}

static void end_thread(void *unused)
{
	size_t index = mark_heap_thread;
	uint64_t claim = own_claim() + index;

	calls = PROBATION;
	mark_routing.cache = &mark_no_cache;
	if (index == UINT32_MAX)
		return;
	if (index >= WARM_INDICES)
		leave_default_pool();
	mark_heap_thread = UINT32_MAX;
	/* Another thread's claim may have taken its place. */
	(void)fat_cas(*own_claim_slot(), claim, 0);
	fat_sub(mark_fat_threads, 1);
	mark_fat_return_index(index);
}

/* This runs early, as glibc sets only its first 32 keys without allocating. */
static __attribute__((constructor(101))) void create_key(void)
{
	MARK_OWN_WORK;

	__atomic_store_n(&have_key, !pthread_key_create(&ending, end_thread),
			 __ATOMIC_RELEASE);
}

static void serve_probation(bool allocating)
{
	bool first = !calls, passed = allocating || calls + 1 == PROBATION;

	if (calls == PROBATION || !__atomic_load_n(&have_key, __ATOMIC_ACQUIRE))
		return;
	/* Counted first, as setting a key may call malloc(). */
	calls = passed ? PROBATION : calls + 1;
	if (first && pthread_setspecific(ending, taken))
		calls = PROBATION;
	else if (passed)
		take_index();
}

/* Others close the caches that have been used, so this comes before the gates. */
static void set_up(struct fat *fat, struct cache *cache)
{
	size_t index = cache - cache_at(fat, 0);
	/* Each doubling of the threads may cache half as much as the first one. */
	size_t bytes = fat_min(fat->bin_bytes >> bit_highest(2 * index + 1),
			       BIN_BYTES_MAX);
	size_t blocks = fat->heap.growing ? BIN_BLOCKS_GROWING :
					    BIN_BLOCKS_SIZED;

	cache->bin_bytes = bytes;
	cache->bin_blocks = blocks;
	cache->spills_max = (blocks - 1) / 4;
	memcpy(cache->fast.bins, mark_fat_new_cache.fast.bins,
	       sizeof(cache->fast.bins));
	memcpy(cache->policies, mark_fat_new_cache.policies,
	       sizeof(cache->policies));
#pragma GCC unroll 4
	for (size_t cls = 1; cls < MARK_HEAP_CLASSES; cls++) {
		struct mark_heap_bin *bin = &cache->fast.bins[cls];
		size_t limit = bin_limit(bin, bytes, blocks);

		MARK_WRITE(cache->policies[cls].limit, limit);
		mark_heap_bin_add_room(bin, limit);
	}
	cache->fast.base = fat->base;
	cache->fast.map = fat->map;
	cache->fast.classes = mark_fat_class_by_units;
	cache->fast.key = fat->key;
	cache->fast.ops = &mark_fat_cache_ops;
	fat_raise(&fat->caches_used, index + 1);
	MARK_HEAP_STEP();
	cache->fat = fat;
}

static struct cache *find_cache(struct fat *fat, bool allocating)
{
	if (own_cache(fat))
		return own_cache(fat);
	serve_probation(allocating);
	if (fat->heap.growing && mark_heap_thread != UINT32_MAX &&
	    !own_cache(fat))
		mark_fat_grow_caches(fat, mark_heap_thread + 1);
	return own_cache(fat);
}

struct cache *mark_fat_open(struct fat *fat, bool allocating)
{
	struct cache *cache = find_cache(fat, allocating);

	if (!cache)
		return NULL;
	if (!cache->fat)
		set_up(fat, cache);
	cache->starved = false;
	MARK_WRITE(cache->open, true);
	return cache;
}

void mark_fat_forget_threads(void)
{
	bool has_index = mark_heap_thread != UINT32_MAX;

	memset(taken, 0, sizeof(taken));
	memset(claims, 0, sizeof(claims));
	if (has_index)
		taken[mark_heap_thread / 64] = bit_at(mark_heap_thread);
	mark_fat_threads = has_index;
}
