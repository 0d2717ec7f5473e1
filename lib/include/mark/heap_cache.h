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
extern MARK_TLS uint32_t mark_heap_thread __asm__("mark_heap_thread_v3");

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
 * Some of 64 neighbours in a slab: @bits has one for each, and @first is the
 * offset in the heap of the block that bit 0 stands for, in units of MARK_ALIGN.
 */
struct mark_heap_group {
	uint64_t bits;
	uint32_t first;
};

/*
 * One thread's free blocks of one class: a list, and a group in @bits and @first.
 *
 * Multiplying an offset in a slab by @magic gives the block's index in the high
 * word, and under 2^32 in the low word only if a block starts there. The bin of
 * class 0 is all zeroes.
 */
struct mark_heap_bin {
	struct mark_heap_link *head;
	uint64_t bits;
	uint64_t magic;
	uint32_t first;
	uint32_t counts;
};

/*
 * @counts has a block's size, in units of MARK_ALIGN, plus this for each block that
 * the list has room for. A field of 16 bits would be slower to store and load again.
 */
#define MARK_HEAP_ROOM 0x10000U

MARK_INLINE uint32_t mark_heap_bin_units(const struct mark_heap_bin *bin)
{
	return bin->counts % MARK_HEAP_ROOM;
}

MARK_INLINE bool mark_heap_bin_is_full(const struct mark_heap_bin *bin)
{
	return bin->counts < MARK_HEAP_ROOM;
}

MARK_INLINE void mark_heap_bin_add_room(struct mark_heap_bin *bin,
					uint32_t blocks)
{
	MARK_WRITE(bin->counts, bin->counts + blocks * MARK_HEAP_ROOM);
}

struct mark_heap_cache;

/* For a thread whose cache is open. */
struct mark_heap_cache_ops {
	/* Allocates for an empty bin, or returns NULL for the slow path to try. */
	void *(*refill)(struct mark_heap_cache *cache,
			struct mark_heap_bin *bin);
	/* The same, and then copies @bytes from @block, and frees that. */
	void *(*move)(struct mark_heap_cache *cache, struct mark_heap_bin *bin,
		      void *block, size_t bytes);
	/* Frees a block, alone in @group, that its bin has no place for. */
	void (*spill)(struct mark_heap_cache *cache, struct mark_heap_bin *bin,
		      struct mark_heap_link *block,
		      struct mark_heap_group group);
};

/*
 * One thread's cache. Another thread closes it by zeroing @below and @span.
 * Each call then takes the slow path, so that a seal or a debugging tool costs
 * the fast path nothing.
 */
struct mark_heap_cache {
	size_t below; /* Requests under this size have a class. */
	size_t span; /* It takes blocks that lie less than this far from @base. */
	char *base;
	const uint32_t *map;
	const uint8_t *classes; /* By size, in units of MARK_ALIGN. */
	uint64_t key;
	const struct mark_heap_cache_ops *ops;
	size_t extent; /* The heap reaches at least this far from @base. */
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
MARK_INLINE struct mark_heap_group mark_heap_group_of(uint32_t entry,
						      size_t offset,
						      uint64_t magic,
						      uint32_t units)
{
	__extension__ typedef unsigned __int128 wide;
	wide product = (wide)mark_heap_offset_in_slab(entry, offset) * magic;
	uint32_t index = (uint32_t)(product >> 64) % 64;
	struct mark_heap_group group = {
		(uint64_t)1 << index,
		(uint32_t)(offset / MARK_ALIGN) - index * units,
	};

	return group;
}

/* The lowest block of a group, which is not empty. */
MARK_INLINE struct mark_heap_link *mark_heap_group_lowest(char *base,
							  uint64_t bits,
							  uint32_t first,
							  uint32_t units)
{
	uint32_t unit = first + (uint32_t)__builtin_ctzll(bits) * units;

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
		__builtin_prefetch(block->next, 1);
		mark_heap_bin_add_room(bin, 1);
	} else {
		uint64_t bits = bin->bits;

		if (mark_unlikely(!bits))
			return NULL;
		MARK_WRITE(bin->bits, bits & (bits - 1));
		block = mark_heap_group_lowest(cache->base, bits, bin->first,
					       mark_heap_bin_units(bin));
		/* A group's blocks go in order, and are seldom in the CPU's cache. */
		__builtin_prefetch((char *)block +
					   (size_t)8 * MARK_ALIGN *
						   mark_heap_bin_units(bin),
				   1);
	}
	MARK_HEAP_STEP();
	block->mark = 0;
	return block;
}

/* @bin has room. */
MARK_INLINE void mark_heap_bin_push(struct mark_heap_bin *bin,
				    struct mark_heap_link *block, uint64_t key)
{
	uint32_t counts = bin->counts;

	mark_heap_set_link(block, bin->head, key);
	MARK_HEAP_STEP();
	bin->head = block;
	MARK_WRITE(bin->counts, counts - MARK_HEAP_ROOM);
}

MARK_INLINE bool mark_heap_cache_serves(const struct mark_heap_cache *cache,
					size_t bytes)
{
	return mark_likely(bytes < MARK_READ(cache->below));
}

/* @bytes has a class. */
MARK_INLINE struct mark_heap_bin *
mark_heap_bin_for(struct mark_heap_cache *cache, size_t bytes)
{
	if (bytes > MARK_HEAP_CLASS_MAX)
		__builtin_unreachable();
	return cache->bins +
	       (__builtin_constant_p(bytes) ?
			mark_heap_class(bytes) :
			cache->classes[(bytes + MARK_ALIGN - 1) / MARK_ALIGN]);
}

/* Returns NULL if the slow path must serve. */
MARK_INLINE void *mark_heap_cache_alloc(struct mark_heap_cache *cache,
					size_t bytes)
{
	struct mark_heap_bin *bin;
	void *block;

	if (!mark_heap_cache_serves(cache, bytes))
		return NULL;
	bin = mark_heap_bin_for(cache, bytes);
	block = mark_heap_bin_pop(cache, bin);
	return mark_likely(block) ? block : cache->ops->refill(cache, bin);
}

/* Frees a block that @bin's list has no room for. */
MARK_INLINE void mark_heap_bin_overflow(struct mark_heap_cache *cache,
					struct mark_heap_bin *bin,
					struct mark_heap_link *block,
					size_t offset, uint32_t entry)
{
	struct mark_heap_group own = mark_heap_group_of(
		entry, offset, bin->magic, mark_heap_bin_units(bin));
	uint64_t bits = bin->bits;

	if (mark_unlikely(!bits || own.first != bin->first ||
			  mark_heap_looks_free(block, cache->key))) {
		cache->ops->spill(cache, bin, block, own);
		return;
	}
	mark_heap_set_link(block, NULL, cache->key);
	MARK_HEAP_STEP();
	MARK_WRITE(bin->bits, bits | own.bits);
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

	offset = (uintptr_t)link - (uintptr_t)cache->base;
	if (mark_unlikely(offset >= MARK_READ(cache->span)))
		return false;
	entry = mark_heap_entry(cache->map, offset);
	bin = cache->bins + (expected ? expected : (uint8_t)entry);
	if (mark_unlikely(expected && expected != (uint8_t)entry) ||
	    mark_unlikely(!mark_heap_starts_block(entry, offset, bin->magic)))
		return false;
	if (mark_unlikely(mark_heap_bin_is_full(bin))) {
		mark_heap_bin_overflow(cache, bin, link, offset, entry);
		return true;
	}
	if (mark_heap_looks_free(link, cache->key))
		return false;
	mark_heap_bin_push(bin, link, cache->key);
	return true;
}

MARK_END_DECLS

#endif /* MARK_HEAP_CACHE_H */
