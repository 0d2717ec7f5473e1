/* SPDX-License-Identifier: MIT */
/* Reads and writes up to 64 bits anywhere in a string of bytes. */
#ifndef MARK_REPR_BITS_H
#define MARK_REPR_BITS_H

#include <endian.h>

#include <mark/repr/declare.h>

/**
 * enum mark_bit_order - How bits are numbered, and so how bytes are ordered
 * @MARK_LOW_ORDER_FIRST: Bit 0 is the least significant bit of the first byte,
 *	and values are little-endian, as in most device registers.
 * @MARK_HIGH_ORDER_FIRST: Bit 0 is the most significant bit of the first byte,
 *	and values are big-endian, as in the diagrams of network protocols.
 */
enum mark_bit_order {
	MARK_LOW_ORDER_FIRST,
	MARK_HIGH_ORDER_FIRST,
};

/*
 * Where a value lies. All but an array element's offset are constants, so that
 * the compiler leaves little of what follows but a load, a shift and a mask.
 */
struct mark_place {
	size_t room; /* Bytes in the whole object; no access passes them. */
	size_t offset; /* In bits. */
	size_t bits;
	size_t span; /* The most bytes that hold any of those bits. */
	enum mark_bit_order order;
	bool indexed; /* Whether it is an array's element. */
};

#define MARK_BITS_BYTES(bits) (((size_t)(bits) + 7) / 8)

MARK_REPR_INLINE struct mark_place mark_place_at(size_t room, size_t offset,
						 size_t bits,
						 enum mark_bit_order order)
{
	const struct mark_place place = {
		room,  offset, bits, MARK_BITS_BYTES(offset % 8 + bits),
		order, false
	};

	return place;
}

MARK_REPR_INLINE uint64_t mark_bits_mask(size_t bits)
{
	return UINT64_MAX >> (64 - bits);
}

/* Converts a word of @size bytes between @order and the machine's. */
MARK_REPR_INLINE uint64_t mark_word_swap(uint64_t word, size_t size,
					 enum mark_bit_order order)
{
	if ((order == MARK_HIGH_ORDER_FIRST) == (__BYTE_ORDER == __BIG_ENDIAN))
		return word;
	return size == 8 ? __builtin_bswap64(word) :
	       size == 4 ? __builtin_bswap32((uint32_t)word) :
	       size == 2 ? __builtin_bswap16((uint16_t)word) :
			   word;
}

/* Words that may lie at any address, in an object of any type. */
typedef uint16_t mark_word16_t __attribute__((aligned(1), may_alias));
typedef uint32_t mark_word32_t __attribute__((aligned(1), may_alias));
typedef uint64_t mark_word64_t __attribute__((aligned(1), may_alias));

MARK_REPR_INLINE uint64_t mark_word_load(const uint8_t *at, size_t size)
{
	return size == 8 ? *(const mark_word64_t *)at :
	       size == 4 ? *(const mark_word32_t *)at :
	       size == 2 ? *(const mark_word16_t *)at :
			   *at;
}

MARK_REPR_INLINE void mark_word_store(uint8_t *at, size_t size, uint64_t word)
{
	if (size == 8)
		*(mark_word64_t *)at = word;
	else if (size == 4)
		*(mark_word32_t *)at = (uint32_t)word;
	else if (size == 2)
		*(mark_word16_t *)at = (uint16_t)word;
	else
		*at = (uint8_t)word;
}

/* The part of a place that lies in one word of 1, 2, 4 or 8 bytes. */
struct mark_part {
	size_t at;
	size_t size;
	size_t bits;
	size_t shift; /* From the word's least significant bit. */
	enum mark_bit_order order;
};

/* The smallest word that covers @bytes, or else the largest that fits. */
MARK_REPR_INLINE size_t mark_word_size(size_t bytes, size_t room)
{
	return bytes > 4 && room >= 8 ? 8 :
	       bytes > 2 && room >= 4 ? 4 :
	       bytes > 1 && room >= 2 ? 2 :
					1;
}

/*
 * The part of @place that lies in its first word, which has @size bytes and starts
 * at a multiple of @grid. Without @may_be_cut, all of @place is known to fit.
 */
MARK_REPR_INLINE struct mark_part
mark_part_at(struct mark_place place, size_t size, size_t grid, bool may_be_cut)
{
	const size_t at = place.offset / (grid * 8) * grid;
	struct mark_part part = { at, size, place.bits, 0, place.order };
	size_t skip = place.offset % (grid * 8);

	/* The last word of an object may have to overlap the one before. */
	if (mark_unlikely(size > 1 && at > place.room - size)) {
		part.at = place.room - size;
		skip = place.offset - part.at * 8;
	}
	if (may_be_cut && skip + place.bits > size * 8)
		part.bits = size * 8 - skip;
	part.shift = place.order == MARK_LOW_ORDER_FIRST ?
			     skip :
			     size * 8 - skip - part.bits;
	return part;
}

/* The rest of @place, which did not fit in the word of @head. */
MARK_REPR_INLINE struct mark_part mark_part_after(struct mark_place place,
						  struct mark_part head)
{
	place.offset += head.bits;
	place.bits -= head.bits;
	return mark_part_at(place, head.size, 1, false);
}

MARK_REPR_INLINE uint64_t mark_part_get(const uint8_t *bytes,
					struct mark_part part)
{
	const uint64_t word = mark_word_load(bytes + part.at, part.size);

	return mark_word_swap(word, part.size, part.order) >> part.shift &
	       mark_bits_mask(part.bits);
}

MARK_REPR_INLINE void mark_part_set(uint8_t *bytes, struct mark_part part,
				    uint64_t value)
{
	const uint64_t ones = mark_bits_mask(part.bits);
	uint8_t *const at = bytes + part.at;
	const uint64_t old = mark_word_load(at, part.size);
	const uint64_t mask =
		mark_word_swap(ones << part.shift, part.size, part.order);
	const uint64_t bits = mark_word_swap((value & ones) << part.shift,
					     part.size, part.order);

	/* gcc merges neighbours better when it need not widen the word. */
	if (part.size == 8)
		mark_word_store(at, 8, (old & ~mask) | bits);
	else
		mark_word_store(at, part.size,
				((uint32_t)old & ~(uint32_t)mask) |
					(uint32_t)bits);
}

MARK_REPR_INLINE uint64_t mark_bits_get(const uint8_t *bytes,
					struct mark_place place)
{
	const size_t size = mark_word_size(place.span, place.room);
	const struct mark_part head =
		mark_part_at(place, size, 1, place.span > size);
	const uint64_t first = mark_part_get(bytes, head);
	uint64_t second;

	if (head.bits == place.bits)
		return first;
	second = mark_part_get(bytes, mark_part_after(place, head));
	if (place.order == MARK_LOW_ORDER_FIRST)
		return first | second << head.bits;
	return first << (place.bits - head.bits) | second;
}

/*
 * A load stalls if it partly overlaps a recent store. So the components of a
 * record are all written through the same aligned words, but for one that is a
 * word itself. That also lets the compiler merge the writes.
 */
MARK_REPR_INLINE void
mark_bits_set_in_words(uint8_t *bytes, struct mark_place place, uint64_t value)
{
	const size_t own = mark_word_size(place.span, place.room);
	const bool alone = place.span == own && place.bits == own * 8;
	const size_t size =
		alone ? own :
			mark_word_size(place.bits > 32 ? 8 : 4, place.room);
	const struct mark_part head =
		mark_part_at(place, size, alone ? 1 : size, !alone);
	const bool low_first = place.order == MARK_LOW_ORDER_FIRST;

	if (head.bits == place.bits) {
		mark_part_set(bytes, head, value);
		return;
	}
	mark_part_set(bytes, head,
		      low_first ? value : value >> (place.bits - head.bits));
	mark_part_set(bytes, mark_part_after(place, head),
		      low_first ? value >> head.bits : value);
}

/*
 * An array's element would cross such words unpredictably. It is written by two
 * stores that may overlap, and of what was there only its end bytes are read.
 */
MARK_REPR_INLINE void
mark_bits_set_by_ends(uint8_t *bytes, struct mark_place place, uint64_t value)
{
	const bool low_first = place.order == MARK_LOW_ORDER_FIRST;
	const size_t size = mark_word_size(8, MARK_BITS_BYTES(place.bits));
	const size_t skip = place.offset % 8;
	const size_t span =
		place.span == size ? size : MARK_BITS_BYTES(skip + place.bits);
	const size_t shift = low_first ? skip : span * 8 - skip - place.bits;
	const size_t more = span - size;
	const uint64_t ones = mark_bits_mask(place.bits);
	uint8_t *const first = bytes + place.offset / 8;
	const uint64_t low = first[low_first ? 0 : span - 1];
	const uint64_t high = first[low_first ? span - 1 : 0];
	const uint64_t word =
		((low | high << (span - 1) * 8) & ~(ones << shift)) |
		(value & ones) << shift;

	mark_word_store(first + (low_first ? more : 0), size,
			mark_word_swap(word >> more * 8, size, place.order));
	mark_word_store(first + (low_first ? 0 : more), size,
			mark_word_swap(word, size, place.order));
}

/*
 * The same for an element of up to 8 bits. It is written by single bytes, so that
 * the load for its neighbour does not stall.
 */
MARK_REPR_INLINE void mark_bits_set_narrow(uint8_t *bytes,
					   struct mark_place place,
					   unsigned int value)
{
	const bool low_first = place.order == MARK_LOW_ORDER_FIRST;
	const size_t skip = place.offset % 8;
	const size_t shift = low_first ? skip : 16 - skip - place.bits;
	const unsigned int ones = (1U << place.bits) - 1;
	const unsigned int keep = ~(ones << shift);
	const unsigned int bits = (value & ones) << shift;
	const int head = low_first ? 0 : 8, tail = 8 - head;
	const size_t first = place.offset / 8;
	const size_t last = (place.offset + place.bits - 1) / 8;
	const uint8_t old = bytes[first];

	/* If they are one byte, the second store is the one that counts. */
	if (place.span > 1)
		bytes[last] = (bytes[last] & (keep >> tail)) | bits >> tail;
	bytes[first] = (old & (keep >> head)) | bits >> head;
}

MARK_REPR_INLINE void mark_bits_set(uint8_t *bytes, struct mark_place place,
				    uint64_t value)
{
	if (!place.indexed || place.span > 8)
		mark_bits_set_in_words(bytes, place, value);
	else if (place.bits > 8)
		mark_bits_set_by_ends(bytes, place, value);
	else
		mark_bits_set_narrow(bytes, place, (unsigned int)value);
}

#endif /* MARK_REPR_BITS_H */
