// SPDX-License-Identifier: MIT
/*
 * Slabs. Any thread takes blocks from one by compare-and-swap, and gives them
 * back with one atomic add, up to 64 at a time.
 *
 * A slab ends when a thread has taken every one of its bits. So a thread that
 * holds no bit of a slab may find another in its place, or none; and one that
 * holds a bit can trust the map.
 */
#include "heap/fat/fat_hint.h"

/* Telling the compiler spares the hints their tests of the kind of set. */
MARK_INLINE void assume_class(size_t cls)
{
	mark_assert(cls && cls < MARK_HEAP_CLASSES);
	if (!cls || cls >= MARK_HEAP_CLASSES)
		__builtin_unreachable();
}

MARK_INLINE uint64_t *partial_word(const struct fat *fat, size_t segment,
				   size_t cls)
{
	return &fat->segments[segment].partial[cls];
}

MARK_INLINE size_t class_at(const struct fat *fat, size_t granule)
{
	return (uint8_t)fat_load(fat->map[granule]);
}

MARK_INLINE bool any_free(const uint64_t *words)
{
	return fat_load(words[0]) | fat_load(words[1]) | fat_load(words[2]) |
	       fat_load(words[3]);
}

MARK_INLINE bool all_free(const uint64_t *words, const struct fat_class *shape)
{
	return fat_load(words[0]) == shape->full[0] &&
	       fat_load(words[1]) == shape->full[1] &&
	       fat_load(words[2]) == shape->full[2] &&
	       fat_load(words[3]) == shape->full[3];
}

/* Always a write, which orders a new slab's plain stores before the hints. */
MARK_INLINE void list(struct fat *fat, size_t granule, size_t cls)
{
	assume_class(cls);
	fat_or(*partial_word(fat, granule / 64, cls), bit_at(granule));
	hint_add(fat, cls, granule / 64);
}

MARK_INLINE void unlist_segment(struct fat *fat, size_t segment, size_t cls)
{
	hint_remove(fat, cls, segment);
	if (mark_unlikely(fat_load(*partial_word(fat, segment, cls))))
		hint_add(fat, cls, segment);
}

MARK_INLINE void clear_hint(struct fat *fat, size_t granule, size_t cls)
{
	uint64_t *partial = partial_word(fat, granule / 64, cls);

	assume_class(cls);
	fat_clear(*partial, bit_at(granule));
	if (!fat_load(*partial))
		unlist_segment(fat, granule / 64, cls);
}

/* For a slab that the caller does not have whole, and so must look at again. */
static void unlist(struct fat *fat, size_t granule, size_t cls)
{
	clear_hint(fat, granule, cls);
	if (mark_unlikely(any_free(slab_words(fat, granule))) &&
	    class_at(fat, granule) == cls)
		list(fat, granule, cls);
}

/* The first entry of the map goes first, so that it is never there alone. */
static void end_slab(struct fat *fat, size_t granule, size_t cls)
{
	const struct fat_class *shape = &mark_fat_classes[cls];
	uint32_t *entries = &fat->map[granule];
	size_t mapped = shape->mapped;

	mark_assert(!any_free(slab_words(fat, granule)));
	if (mark_unlikely(!fat_swap(entries[0], 0)))
		mark_heap_reject(&fat->heap, granule_address(fat, granule),
				 true);
	for (size_t i = 1; i < mapped; i++)
		fat_publish(entries[i], 0);
	if (fat_load(*partial_word(fat, granule / 64, cls)) & bit_at(granule))
		clear_hint(fat, granule, cls);
	if (fat->tracking) {
		mark_fat_retire(fat, granule, shape->granules);
		return;
	}
	/* The same in fewer instructions, which count in a heap of fixed size. */
	fat_sub(fat->in_use, shape->granules);
	mark_fat_release_part(fat, granule / 64,
			      bits_at(granule, shape->granules));
}

/* Takes words for as long as each is that of a free slab. Returns how many. */
MARK_INLINE size_t take_full_words(uint64_t *words,
				   const struct fat_class *shape)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < SLAB_WORDS; i++) {
		uint64_t full = shape->full[i];

		if (full && !fat_cas(words[i], full, 0))
			return i;
	}
	return SLAB_WORDS;
}

/*
 * Ends the slab at @granule, whose blocks were all free a moment ago. While this
 * thread has some of the words, another may free the last block and find them
 * missing, so after putting them back it looks again.
 */
static void end_if_unused(struct fat *fat, size_t granule, size_t cls)
{
	uint64_t *words = slab_words(fat, granule);

	do {
		const struct fat_class *shape = &mark_fat_classes[cls];
		size_t count = take_full_words(words, shape), found;

		/* Another thread was first. The caller's blocks still need a hint. */
		if (!count) {
			list(fat, granule, cls);
			return;
		}
		/* The first word pins the slab, which may be a new one. */
		found = class_at(fat, granule);
		if (mark_likely(count == SLAB_WORDS && found == cls)) {
			end_slab(fat, granule, cls);
			return;
		}
		while (count--)
			fat_add(words[count], shape->full[count]);
		cls = found;
		list(fat, granule, cls);
	} while (all_free(words, &mark_fat_classes[cls]));
}

/* Frees the blocks in @mask of word @index. */
MARK_INLINE void give(struct fat *fat, size_t granule, size_t cls, size_t index,
		      uint64_t mask)
{
	const struct fat_class *shape = &mark_fat_classes[cls];
	uint64_t *words = slab_words(fat, granule);
	uint64_t old;

	mark_assert(cls && mask && !(mask & ~shape->full[index]));
	if (mask == shape->full[0] && shape->capacity <= 64) {
		end_slab(fat, granule, cls);
		return;
	}
	old = fat_add(words[index], mask);
	if (mark_unlikely(old & mask))
		mark_heap_reject(&fat->heap,
				 granule_address(fat, granule) +
					 (index * 64 + bit_lowest(old & mask)) *
						 shape->size,
				 true);
	if (old + mask == shape->full[index] && all_free(words, shape))
		end_if_unused(fat, granule, cls);
	else if (!old)
		list(fat, granule, cls);
}

void mark_fat_give_group(struct fat *fat, struct mark_heap_group group)
{
	size_t offset = group_offset(group);
	uint32_t entry = mark_heap_entry(fat->map, offset);
	size_t cls = (uint8_t)entry;
	size_t block = block_index(entry, offset, mark_fat_classes[cls].magic);

	/* Only a second free, with the mark overwritten, outlives its slab. */
	if (mark_unlikely(!cls))
		mark_heap_damaged(fat->heap.name, fat->base + offset);
	mark_assert(block % 64 == 0);
	give(fat, slab_granule(entry, offset), cls, block / 64, group.bits);
}

bool mark_fat_completes_word(const struct fat *fat,
			     struct mark_heap_group group)
{
	size_t offset = group_offset(group);
	uint32_t entry = mark_heap_entry(fat->map, offset);
	const struct fat_class *shape = &mark_fat_classes[(uint8_t)entry];
	size_t index = block_index(entry, offset, shape->magic) / 64;

	return (fat_load(slab_words(fat, slab_granule(entry, offset))[index]) |
		group.bits) == shape->full[index];
}

/* The blocks in @mask of word @index. */
MARK_INLINE struct mark_heap_group make_group(size_t granule, size_t cls,
					      size_t index, uint64_t mask)
{
	size_t offset =
		granule * GRANULE + index * 64 * mark_fat_classes[cls].size;

	return (struct mark_heap_group){ mask, offset / MARK_ALIGN };
}

/* For blocks that turned out to be of another class than their hint. */
static MARK_COLD void give_strays(struct fat *fat, size_t granule, size_t index,
				  uint64_t mask)
{
	give(fat, granule, class_at(fat, granule), index, mask);
}

MARK_INLINE uint64_t window_in(const struct fat *fat, size_t segment,
			       uint64_t window)
{
	return segment < MARK_READ(fat->cacheable) ? window : 1;
}

/* Returns no block, with the hint cleared, if none of @cls is free there. */
MARK_INLINE struct mark_heap_group take_from(struct fat *fat, size_t granule,
					     size_t cls, uint64_t window)
{
	uint64_t *words = slab_words(fat, granule);
	struct mark_heap_group group = {};

	for (size_t index = 0; index < SLAB_WORDS; index++) {
		uint64_t old = fat_load(words[index]), mask;

		do {
			if (!old)
				break;
			mask = old & window << bit_lowest(old);
		} while (!fat_cas(words[index], old, old & ~mask));
		if (!old)
			continue;
		if (mark_unlikely(class_at(fat, granule) != cls)) {
			give_strays(fat, granule, index, mask);
			break;
		}
		group = make_group(granule, cls, index, mask);
		if (old != mask || any_free(words))
			return group;
		break;
	}
	unlist(fat, granule, cls);
	return group;
}

/* The map is written before the words, and its first entry last. */
__attribute__((noinline)) struct mark_heap_group
mark_fat_take_from_new(struct fat *fat, size_t cls, uint64_t window,
		       enum effort effort)
{
	const struct fat_class *shape = &mark_fat_classes[cls];
	size_t granule = !effort ? mark_fat_take_plain(fat, shape->granules) :
				   mark_fat_take_short(fat, shape->granules,
						       shape->granules,
						       ALL_BITS, effort);
	uint64_t mask, *words;
	uint32_t *entries;

	if (granule == NOWHERE)
		return (struct mark_heap_group){};
	mask = shape->full[0] & window_in(fat, granule / 64, window);
	words = slab_words(fat, granule);
	entries = &fat->map[granule];
	mark_assert(!any_free(words) && !fat_load(entries[0]));
	mark_fat_use(fat, granule, shape->granules);
	for (uint32_t *entry = entries + shape->mapped; entry > entries;)
		fat_publish(*--entry, slab_entry(granule, cls));
	if (mask != shape->full[0] || shape->full[1]) {
		fat_publish(words[0], shape->full[0] ^ mask);
		if (shape->full[1]) {
			fat_publish(words[1], shape->full[1]);
			fat_publish(words[2], shape->full[2]);
			fat_publish(words[3], shape->full[3]);
		}
		list(fat, granule, cls);
	}
	return make_group(granule, cls, 0, mask);
}

struct mark_heap_group mark_fat_take_from_any(struct fat *fat, size_t cls,
					      uint64_t window,
					      enum effort effort)
{
	size_t segment;

	assume_class(cls);
	while ((segment = hint_first(fat, cls, effort)) != NOWHERE) {
		uint64_t slabs = fat_load(*partial_word(fat, segment, cls));
		struct mark_heap_group group;

		if (mark_unlikely(!slabs)) {
			unlist_segment(fat, segment, cls);
			continue;
		}
		group = take_from(fat, segment * 64 + bit_lowest(slabs), cls,
				  window_in(fat, segment, window));
		if (mark_likely(group.bits))
			return group;
	}
	return mark_fat_take_from_new(fat, cls, window, effort);
}
