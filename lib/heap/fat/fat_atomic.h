/* SPDX-License-Identifier: MIT */
/*
 * The fat heap's atomic steps, and its assertions.
 *
 * Every step here is sequentially consistent. Most records change in the pattern
 * "write one word, then read another", while some other thread does the reverse,
 * and only that order lets one of the two see the other. It also makes whoever
 * takes a bit see all that its last holder wrote. On x86-64 it costs nothing over
 * acquire and release, and on arm64 it is the same instructions. Where a weaker
 * order is used instead, a comment says why that is enough.
 */
#ifndef MARK_HEAP_FAT_ATOMIC_H
#define MARK_HEAP_FAT_ATOMIC_H

#include <mark/heap_cache.h>

#include "core/error.h"

#define FAT_STEP(operation, ...)                                     \
	({                                                           \
		MARK_HEAP_STEP();                                    \
		__atomic_##operation(__VA_ARGS__, __ATOMIC_SEQ_CST); \
	})

#define fat_load(word) FAT_STEP(load_n, &(word))
#define fat_store(word, value) FAT_STEP(store_n, &(word), value)
#define fat_swap(word, value) FAT_STEP(exchange_n, &(word), value)

/* These return the old value. */
#define fat_add(word, value) FAT_STEP(fetch_add, &(word), value)
#define fat_sub(word, value) FAT_STEP(fetch_sub, &(word), value)
#define fat_or(word, bits) FAT_STEP(fetch_or, &(word), bits)
#define fat_clear(word, bits) FAT_STEP(fetch_and, &(word), ~(bits))

/* On failure, which means that @word had changed, @expected gets its value. */
#define fat_cas(word, expected, value)                                        \
	mark_likely(FAT_STEP(compare_exchange_n, &(word), &(expected), value, \
			     false, __ATOMIC_SEQ_CST))

/* A store that only has to come after the writer's earlier ones. */
#define fat_publish(word, value)                                    \
	({                                                          \
		MARK_HEAP_STEP();                                   \
		__atomic_store_n(&(word), value, __ATOMIC_RELEASE); \
	})

/* Makes *@word at least @value. Returns whether that changed it. */
MARK_INLINE bool fat_raise(uint64_t *word, uint64_t value)
{
	uint64_t old = fat_load(*word);

	while (old < value)
		if (fat_cas(*word, old, value))
			return true;
	return false;
}

#endif /* MARK_HEAP_FAT_ATOMIC_H */
