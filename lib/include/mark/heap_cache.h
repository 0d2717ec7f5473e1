/* SPDX-License-Identifier: MIT */
/*
 * The fat heap's fast paths. They stand in a header so that they can be
 * inlined; programs use <mark/heap.h>, and nothing here by name.
 */
#ifndef MARK_HEAP_CACHE_H
#define MARK_HEAP_CACHE_H

#include <mark/pool.h>

MARK_BEGIN_DECLS

/* Size classes: 16 bytes apart up to 256, then 8 to a doubling, to 128 KiB. */
#define MARK_HEAP_CLASS_BITS 3
#define MARK_HEAP_CLASSES 88
#define MARK_HEAP_CLASS_MAX ((128 << 10) - 8)

/*
 * The 8 bytes before every block. @tag comes first, so that a write past the
 * end of the block before meets it first.
 *
 * A block that the program holds has the tag key + class, whose top bit is set.
 * A block on a list has a checksum of its link, whose top bit is clear. So one
 * comparison at free finds a second free or a pointer that is no block, and one
 * at allocation finds a link that was overwritten.
 */
struct __attribute__((may_alias)) mark_heap_header {
	uint32_t tag;
	uint32_t info;
};

/*
 * A list may end in a block with the tag key + MARK_HEAP_UNCUT, which stands for
 * itself and the rest of its page. So a new page needs no linking.
 */
#define MARK_HEAP_UNCUT (MARK_HEAP_CLASSES + 1)

struct mark_heap;

/* A block on a list. */
struct __attribute__((may_alias)) mark_heap_link {
	struct mark_heap_link *next;
};

/*
 * One thread's free blocks, by class. Another thread closes it, by zeroing
 * @below and @span; each call then takes the slow path, so that a seal or a
 * debugging tool costs the fast path nothing.
 */
struct mark_heap_cache {
	struct mark_heap_link *head[MARK_HEAP_CLASSES];
	size_t below; /* Requests under this size have a class. */
	size_t span; /* The heap's length from @base, in units of MARK_ALIGN. */
	uintptr_t base;
	uint64_t key;
	size_t page_end; /* No block ends further from its page's start. */
	struct mark_heap *heap;
	/* Takes a block for which its class has no room. */
	void (*spill)(struct mark_heap *heap, void *block, size_t cls);
	/* How many more blocks it may hold. */
	uint32_t room[MARK_HEAP_CLASSES];
	uint32_t size[MARK_HEAP_CLASSES];
};

/* For fields that one thread writes while another reads. */
#define MARK_READ(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define MARK_WRITE(field, x) __atomic_store_n(&(field), x, __ATOMIC_RELAXED)

/* A thread may be cancelled between two stores: keep them in order. */
#define MARK_IN_ORDER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* Ranks @x on a scale with 2^@bits steps to a doubling, none below @unit. */
MARK_INLINE size_t mark_heap_rank(size_t x, size_t unit, unsigned int bits)
{
	size_t least = unit << bits;
	unsigned int log = 63 ^ (unsigned int)__builtin_clzll(x | least);

	return (x << bits >> log) + ((log - __builtin_ctzll(least)) << bits);
}

MARK_INLINE size_t mark_heap_class(size_t bytes)
{
	size_t last_byte = bytes + sizeof(struct mark_heap_header) - 1;

	return mark_heap_rank(last_byte, MARK_ALIGN, MARK_HEAP_CLASS_BITS);
}

MARK_INLINE struct mark_heap_header *mark_heap_header_of(const void *block)
{
	return (struct mark_heap_header *)((uintptr_t)block -
					   sizeof(struct mark_heap_header));
}

/* Hides where @block came from: the compiler knows of no header there. */
MARK_INLINE void *mark_heap_hide(void *block)
{
	__asm__("" : "+r"(block));
	return block;
}

MARK_INLINE uint32_t mark_heap_checksum(const struct mark_heap_link *block,
					const struct mark_heap_link *next,
					uint64_t key)
{
	return (uint32_t)(((uintptr_t)block + (uintptr_t)next) * key >> 33);
}

MARK_INLINE void mark_heap_set_link(struct mark_heap_link *block,
				    struct mark_heap_link *next, uint64_t key)
{
	block->next = next;
	MARK_WRITE(mark_heap_header_of(block)->tag,
		   mark_heap_checksum(block, next, key));
}

MARK_INLINE bool mark_heap_link_sound(const struct mark_heap_link *block,
				      uint64_t key)
{
	return mark_heap_header_of(block)->tag ==
	       mark_heap_checksum(block, block->next, key);
}

/* The class of a block that the program holds, else some larger number. */
MARK_INLINE size_t mark_heap_class_of(const void *block, uint64_t key)
{
	return (uint32_t)(mark_heap_header_of(block)->tag - (uint32_t)key);
}

/* Returns what is left of an uncut @block without its first @size bytes. */
MARK_INLINE struct mark_heap_link *mark_heap_cut(struct mark_heap_link *block,
						 size_t size, size_t page_end)
{
	struct mark_heap_header header = *mark_heap_header_of(block);
	char *rest = (char *)block + size;

	header.info += (uint32_t)size;
	if (mark_unlikely(header.info + size > page_end))
		return NULL;
	MARK_WRITE(mark_heap_header_of(rest)->tag, header.tag);
	mark_heap_header_of(rest)->info = header.info;
	return (struct mark_heap_link *)rest;
}

/* For a block some way ahead: a new page is seldom in the CPU's cache. */
MARK_INLINE void mark_heap_fetch(const void *block)
{
	__builtin_prefetch(mark_heap_header_of(block), 1);
	__builtin_prefetch(block, 1);
}

/* Returns NULL if the list is empty or damaged; the slow path tells which. */
MARK_INLINE void *mark_heap_cache_pop(struct mark_heap_cache *cache, size_t cls)
{
	struct mark_heap_link *next, *block = cache->head[cls];
	uint64_t key = cache->key;

	if (mark_unlikely(!block))
		return NULL;
	if (__builtin_expect_with_probability(
		    mark_heap_header_of(block)->tag >> 31, 0, 0.7)) {
		if (mark_unlikely(mark_heap_class_of(block, key) !=
				  MARK_HEAP_UNCUT))
			return NULL;
		mark_heap_fetch((char *)block + 5 * (size_t)cache->size[cls]);
		next = mark_heap_cut(block, cache->size[cls], cache->page_end);
	} else {
		if (mark_unlikely(!mark_heap_link_sound(block, key)))
			return NULL;
		next = block->next;
		__builtin_prefetch(mark_heap_header_of(next), 1);
	}
	cache->head[cls] = next;
	/* Whoever sees this tag may go on to the header that follows. */
	__atomic_store_n(&mark_heap_header_of(block)->tag,
			 (uint32_t)(key + cls), __ATOMIC_RELEASE);
	MARK_WRITE(cache->room[cls], cache->room[cls] + 1);
	return block;
}

MARK_INLINE bool mark_heap_cache_push(struct mark_heap_cache *cache, size_t cls,
				      void *block)
{
	struct mark_heap_link *link = (struct mark_heap_link *)block;
	uint32_t room = cache->room[cls];

	if (mark_unlikely(!room))
		return false;
	mark_heap_set_link(link, cache->head[cls], cache->key);
	MARK_IN_ORDER();
	cache->head[cls] = link;
	MARK_WRITE(cache->room[cls], room - 1);
	return true;
}

/* Takes a held block of @cls, into a cache that is open. */
MARK_INLINE void mark_heap_cache_put(struct mark_heap_cache *cache, size_t cls,
				     void *block)
{
	if (!mark_heap_cache_push(cache, cls, block))
		cache->spill(cache->heap, block, cls);
}

/* In units of MARK_ALIGN. Rotation makes a misaligned one too large. */
MARK_INLINE uint64_t mark_heap_units(uint64_t offset)
{
	return offset >> 4 | offset << 60;
}

MARK_INLINE bool mark_heap_cache_covers(const struct mark_heap_cache *cache,
					const void *block)
{
	return mark_heap_units((uintptr_t)block - cache->base) <
	       MARK_READ(cache->span);
}

MARK_INLINE void *mark_heap_cache_alloc(struct mark_heap_cache *cache,
					size_t bytes)
{
	if (mark_unlikely(bytes >= MARK_READ(cache->below)))
		return NULL;
	if (bytes > MARK_HEAP_CLASS_MAX)
		__builtin_unreachable();
	return mark_heap_cache_pop(cache, mark_heap_class(bytes));
}

MARK_INLINE bool mark_heap_cache_free(struct mark_heap_cache *cache,
				      void *block)
{
	size_t cls;

	if (mark_unlikely(!mark_heap_cache_covers(cache, block)))
		return false;
	block = mark_heap_hide(block);
	cls = mark_heap_class_of(block, cache->key);
	if (mark_unlikely(cls >= MARK_HEAP_CLASSES))
		return false;
	mark_heap_cache_put(cache, cls, block);
	return true;
}

/* With @cls a constant, no store has to wait for the block's header. */
MARK_INLINE bool mark_heap_cache_free_class(struct mark_heap_cache *cache,
					    void *block, size_t cls)
{
	block = mark_heap_hide(block);
	return mark_likely(cls < MARK_HEAP_CLASSES &&
			   mark_heap_cache_covers(cache, block) &&
			   mark_heap_class_of(block, cache->key) == cls) &&
	       mark_heap_cache_push(cache, cls, block);
}

/* This thread's place in each shared heap's table of caches; 0 for none. */
extern MARK_TLS size_t mark_heap_thread_number;

MARK_END_DECLS

#endif /* MARK_HEAP_CACHE_H */
