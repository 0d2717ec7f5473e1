/* SPDX-License-Identifier: MIT */
/*
 * The fat heap's fast paths. They stand in a header so that they can be
 * inlined; programs use <mark/heap.h>, and nothing here by name.
 */
#ifndef MARK_HEAP_CACHE_H
#define MARK_HEAP_CACHE_H

#include <mark/pool.h>

MARK_BEGIN_DECLS

/*
 * The calling thread's index among each shared heap's caches, or UINT32_MAX.
 *
 * Every inline path names this symbol, and its number is the version of all
 * that this header compiles into a program. Change it with any of that, and a
 * program that was built for another version fails to load.
 */
extern MARK_TLS uint32_t mark_heap_thread __asm__("mark_heap_thread_v1");

/* Classes 1 to 88: 16 bytes apart up to 256, then 8 to a doubling. */
#define MARK_HEAP_CLASSES 89
#define MARK_HEAP_CLASS_MAX (128 << 10)

/* The map has an entry for each granule, which is 4 KiB. */
#define MARK_HEAP_GRANULE_SHIFT 12

/* For fields that one thread writes while another reads, in any order. */
#define MARK_READ(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define MARK_WRITE(field, x) __atomic_store_n(&(field), x, __ATOMIC_RELAXED)

/*
 * A thread may be preempted or cancelled here, so the compiler must keep what
 * comes before apart from what follows. A test makes it switch threads.
 */
#ifndef MARK_HEAP_STEP
#define MARK_HEAP_STEP() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#endif

/*
 * The start of a free block. @mark is @next ^ its address ^ the heap's key, and
 * is wiped when the block is handed out. So one comparison at free finds a
 * second free, and one at allocation finds a link that was overwritten.
 */
struct __attribute__((may_alias)) mark_heap_link {
	struct mark_heap_link *next;
	uint64_t mark;
};

/*
 * One thread's free blocks of one class.
 *
 * @group stands for up to 32 neighbours in a slab: the low half has a bit for
 * each that is here, and the high half is the first one's offset in the heap,
 * in units of MARK_ALIGN. Multiplying an offset in a slab by @magic gives the
 * block's index in the high word, and under 2^32 in the low word only if a
 * block starts there. The bin of class 0 is all zeroes.
 */
struct mark_heap_bin {
	struct mark_heap_link *head;
	uint64_t group;
	uint64_t magic;
	uint32_t room; /* How many more blocks the list may take. */
	uint32_t units; /* The size of a block, in units of MARK_ALIGN. */
};

struct mark_heap_cache;

/* For a thread that is in its open cache. Each of these leaves it. */
struct mark_heap_cache_ops {
	/* Allocates for an empty bin, or returns NULL for the slow path to try. */
	void *(*refill)(struct mark_heap_cache *cache,
			struct mark_heap_bin *bin);
	/* The same, and then copies @bytes from @block, and frees that. */
	void *(*move)(struct mark_heap_cache *cache, struct mark_heap_bin *bin,
		      void *block, size_t bytes);
	/* Frees a block, alone in @group, that its bin has no place for. */
	void (*spill)(struct mark_heap_cache *cache, struct mark_heap_bin *bin,
		      struct mark_heap_link *block, uint64_t group);
};

/*
 * One thread's cache. Another thread closes it by zeroing @below and @span.
 * Each call then takes the slow path, so that a seal or a debugging tool costs
 * the fast path nothing.
 */
struct mark_heap_cache {
	size_t below; /* Requests under this size have a class. */
	size_t span; /* Blocks lie less than this far from @base. */
	char *base;
	const uint32_t *map;
	const uint8_t *classes; /* By size, in units of MARK_ALIGN. */
	uint64_t key;
	const struct mark_heap_cache_ops *ops;
	bool busy; /* Its thread is using the bins. */
	struct mark_heap_bin bins[MARK_HEAP_CLASSES];
};

/* Ranks @x on a scale with 2^@bits steps to a doubling, none below @unit. */
MARK_INLINE size_t mark_heap_rank(size_t x, size_t unit, unsigned int bits)
{
	size_t least = unit << bits;
	unsigned int log = 63 ^ (unsigned int)__builtin_clzll(x | least);

	return (x << bits >> log) + ((log - __builtin_ctzll(least)) << bits);
}

MARK_INLINE size_t mark_heap_class(size_t bytes)
{
	return mark_heap_rank(bytes - !!bytes, MARK_ALIGN, 3) + 1;
}

/*
 * A thread that takes another's blocks closes the cache, has the kernel order
 * every thread's memory accesses, and then reads @busy. So no fence is needed
 * between this store and the load of @below or @span.
 */
MARK_INLINE void mark_heap_cache_enter(struct mark_heap_cache *cache)
{
	MARK_WRITE(cache->busy, true);
	MARK_HEAP_STEP();
}

/* Release: whoever sees the cache idle sees all that was done to its bins. */
MARK_INLINE void mark_heap_cache_leave(struct mark_heap_cache *cache)
{
	MARK_HEAP_STEP();
	__atomic_store_n(&cache->busy, false, __ATOMIC_RELEASE);
}

MARK_INLINE bool mark_heap_is_marked(const struct mark_heap_link *block,
				     uint64_t key)
{
	return ((uintptr_t)block->next ^ block->mark) ==
	       ((uintptr_t)block ^ key);
}

/*
 * The same, for a block that is most likely held. No address has its top 16 bits
 * set, so those of a mark are the key's. Reading only them does not stall on the
 * narrow stores that the program may just have made.
 */
MARK_INLINE bool mark_heap_looks_free(const struct mark_heap_link *block,
				      uint64_t key)
{
	uint16_t top;

	__builtin_memcpy(&top, (const char *)(block + 1) - sizeof(top),
			 sizeof(top));
	return mark_unlikely(top == (uint16_t)(key >> 48)) &&
	       mark_heap_is_marked(block, key);
}

MARK_INLINE void mark_heap_set_link(struct mark_heap_link *block,
				    struct mark_heap_link *next, uint64_t key)
{
	block->next = next;
	MARK_HEAP_STEP();
	block->mark = (uintptr_t)next ^ (uintptr_t)block ^ key;
}

/*
 * A map entry has the class in its low byte, and above it the low 32 bits of
 * the slab's offset in the heap. Class 0 means that no slab is there.
 */
MARK_INLINE uint32_t mark_heap_entry(const uint32_t *map, size_t offset)
{
	return MARK_READ(map[offset >> MARK_HEAP_GRANULE_SHIFT]);
}

MARK_INLINE uint32_t mark_heap_offset_in_slab(uint32_t entry, size_t offset)
{
	return (uint32_t)offset - (entry & ~0xffU);
}

MARK_INLINE bool mark_heap_starts_block(uint32_t entry, size_t offset,
					uint64_t magic)
{
	return !(mark_heap_offset_in_slab(entry, offset) * magic >> 32);
}

/* The group that has only the block at @offset, whose entry is @entry. */
MARK_INLINE uint64_t mark_heap_group_of(uint32_t entry, size_t offset,
					uint64_t magic, uint32_t units)
{
	__extension__ typedef unsigned __int128 wide;
	uint32_t index =
		(uint32_t)((wide)mark_heap_offset_in_slab(entry, offset) *
				   magic >>
			   64) %
		32;

	return (uint64_t)((uint32_t)(offset / MARK_ALIGN) - index * units)
		       << 32 |
	       1U << index;
}

/* The first block of @group, which is not empty. */
MARK_INLINE struct mark_heap_link *
mark_heap_group_first(char *base, uint64_t group, uint32_t units)
{
	uint32_t unit = (uint32_t)(group >> 32) +
			(uint32_t)__builtin_ctz((uint32_t)group) * units;

	return (struct mark_heap_link *)(base + (size_t)unit * MARK_ALIGN);
}

/* Returns NULL if @bin is empty or damaged; the slow path tells which. */
MARK_INLINE void *mark_heap_bin_pop(const struct mark_heap_cache *cache,
				    struct mark_heap_bin *bin)
{
	struct mark_heap_link *block = bin->head;

	if (mark_likely(block)) {
		if (mark_unlikely(!mark_heap_is_marked(block, cache->key)))
			return NULL;
		bin->head = block->next;
		MARK_WRITE(bin->room, bin->room + 1);
	} else {
		uint64_t group = bin->group;

		if (mark_unlikely(!(uint32_t)group))
			return NULL;
		MARK_WRITE(bin->group, group & (group - 1));
		block = mark_heap_group_first(cache->base, group, bin->units);
	}
	MARK_HEAP_STEP();
	block->mark = 0;
	return block;
}

/* @bin has room. */
MARK_INLINE void mark_heap_bin_push(struct mark_heap_bin *bin,
				    struct mark_heap_link *block, uint64_t key)
{
	uint32_t room = bin->room;

	mark_heap_set_link(block, bin->head, key);
	MARK_HEAP_STEP();
	bin->head = block;
	MARK_WRITE(bin->room, room - 1);
}

/* Returns NULL if the slow path must serve. */
MARK_INLINE void *mark_heap_cache_alloc(struct mark_heap_cache *cache,
					size_t bytes)
{
	struct mark_heap_bin *bin;
	void *block;

	mark_heap_cache_enter(cache);
	if (mark_unlikely(bytes >= MARK_READ(cache->below))) {
		mark_heap_cache_leave(cache);
		return NULL;
	}
	if (bytes > MARK_HEAP_CLASS_MAX)
		__builtin_unreachable();
	bin = cache->bins +
	      (__builtin_constant_p(bytes) ?
		       mark_heap_class(bytes) :
		       cache->classes[(bytes + MARK_ALIGN - 1) / MARK_ALIGN]);
	block = mark_heap_bin_pop(cache, bin);
	if (mark_unlikely(!block))
		return cache->ops->refill(cache, bin);
	mark_heap_cache_leave(cache);
	return block;
}

/* Frees a block that @bin's list has no room for, and leaves the cache. */
MARK_INLINE void mark_heap_bin_overflow(struct mark_heap_cache *cache,
					struct mark_heap_bin *bin,
					struct mark_heap_link *block,
					size_t offset, uint32_t entry)
{
	uint64_t own =
		mark_heap_group_of(entry, offset, bin->magic, bin->units);
	uint64_t group = bin->group;

	if (mark_unlikely(!(uint32_t)group || (group ^ own) >> 32 ||
			  mark_heap_looks_free(block, cache->key))) {
		cache->ops->spill(cache, bin, block, own);
		return;
	}
	mark_heap_set_link(block, NULL, cache->key);
	MARK_HEAP_STEP();
	MARK_WRITE(bin->group, group | own);
	mark_heap_cache_leave(cache);
}

/* Hides where @block came from: the compiler knows of no link there. */
MARK_INLINE struct mark_heap_link *mark_heap_hide(void *block)
{
	__asm__("" : "+r"(block));
	return (struct mark_heap_link *)block;
}

/*
 * Returns false if the slow path must take @block. @expected is 0, or else a
 * constant class, with which no store has to wait for the map.
 */
MARK_INLINE bool mark_heap_cache_free(struct mark_heap_cache *cache,
				      void *block, size_t expected)
{
	struct mark_heap_link *link = mark_heap_hide(block);
	struct mark_heap_bin *bin;
	uint32_t entry;
	size_t offset;

	mark_heap_cache_enter(cache);
	offset = (uintptr_t)link - (uintptr_t)cache->base;
	if (mark_unlikely(offset >= MARK_READ(cache->span)))
		goto decline;
	entry = mark_heap_entry(cache->map, offset);
	bin = cache->bins + (expected ? expected : (uint8_t)entry);
	if (mark_unlikely(expected && expected != (uint8_t)entry) ||
	    mark_unlikely(!mark_heap_starts_block(entry, offset, bin->magic)))
		goto decline;
	if (mark_unlikely(!bin->room)) {
		mark_heap_bin_overflow(cache, bin, link, offset, entry);
		return true;
	}
	if (mark_heap_looks_free(link, cache->key))
		goto decline;
	mark_heap_bin_push(bin, link, cache->key);
	mark_heap_cache_leave(cache);
	return true;

decline:
	mark_heap_cache_leave(cache);
	return false;
}

MARK_END_DECLS

#endif /* MARK_HEAP_CACHE_H */
