// SPDX-License-Identifier: MIT
/* The size classes, and the shape of each one's slabs. */
#include "heap/fat/fat.h"

/* A slab has this many granules, unless its blocks are tiny or larger. */
#define USUAL_GRANULES 4

/* It is then lengthened until at most this part of it is left over. */
#define WASTE_DIVISOR 16

/* The first refill is small, but keeps threads out of each other's cache lines. */
#define FIRST_REFILL_BYTES 1024

struct cache mark_fat_new_cache;
struct fat_class mark_fat_classes[MARK_HEAP_CLASSES];
uint8_t mark_fat_class_by_units[MARK_HEAP_CLASS_MAX / MARK_ALIGN + 1];

static size_t class_bytes(size_t cls)
{
	size_t shift = cls <= 16 ? 0 : (cls - 1) / 8 - 1;

	return (cls - shift * 8) * MARK_ALIGN << shift;
}

static size_t slab_granules(size_t size)
{
	size_t granules =
		fat_min(USUAL_GRANULES, SLAB_WORDS * 64 * size / GRANULE);

	granules = fat_max(granules, granules_for(size));
	while (granules * GRANULE % size * WASTE_DIVISOR > granules * GRANULE)
		granules++;
	return granules;
}

/*
 * Let magic * size = 2^64 + excess. Then the offset of block k, times magic, has
 * k in its high word and k * excess in its low one, and any other offset has
 * nearly 2^64 / size or more there. This picks the excess with which the low word
 * reaches 2^32 just past the last block, so one test also rejects a slab's slack.
 */
static uint64_t magic_for(size_t size, size_t capacity)
{
	uint64_t magic = UINT64_MAX / size + 1;
	uint64_t wanted = (((uint64_t)1 << 32) + capacity - 1) / capacity;

	magic += (wanted - magic * size + size - 1) / size;
	mark_assert(magic * size * capacity >> 32);
	mark_assert(!(magic * size * (capacity - 1) >> 32));
	return magic;
}

static void init_class(struct fat_class *shape, size_t size)
{
	size_t granules = slab_granules(size);
	size_t capacity = granules * GRANULE / size;

	mark_assert(capacity <= SLAB_WORDS * 64);
	shape->magic = magic_for(size, capacity);
	shape->size = size;
	shape->capacity = capacity;
	shape->granules = granules;
	shape->mapped = (capacity - 1) * size / GRANULE + 1;
	for (size_t block = 0; block < capacity; block += 64)
		shape->full[block / 64] =
			bits_at(0, bits_in_word(0, capacity - block));
}

static void init_classes(void)
{
	size_t units = 0;

	for (size_t cls = 1; cls < MARK_HEAP_CLASSES; cls++) {
		size_t size = class_bytes(cls);

		mark_assert(mark_heap_class(size) == cls);
		init_class(&mark_fat_classes[cls], size);
		mark_fat_new_cache.fast.bins[cls] = (struct mark_heap_bin){
			.magic = mark_fat_classes[cls].magic,
			.counts = size / MARK_ALIGN,
		};
		mark_fat_new_cache.policies[cls].batch = fat_min(
			bit_at(bit_highest(FIRST_REFILL_BYTES / size | 1)), 64);
		memset(&mark_fat_class_by_units[units], (int)cls,
		       size / MARK_ALIGN + 1 - units);
		units = size / MARK_ALIGN + 1;
	}
}

void mark_fat_init_classes(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_classes);
}
