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
};

#define MARK_BITS_BYTES(bits) (((size_t)(bits) + 7) / 8)

MARK_REPR_INLINE struct mark_place mark_place_at(size_t room, size_t offset,
					    size_t bits,
					    enum mark_bit_order order)
{
	const struct mark_place place = { room, offset, bits,
					  MARK_BITS_BYTES(offset % 8 + bits),
					  order };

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

/* The first @bits of @place, in the word at byte @at or the object's last. */
MARK_REPR_INLINE struct mark_part mark_part_at(struct mark_place place, size_t at,
					  size_t size, bool may_be_cut)
{
	struct mark_part part = { at, size, place.bits, 0, place.order };
	size_t skip;

	if (size > 1 && at > place.room - size)
		part.at = place.room - size;
	skip = place.offset - part.at * 8;
	if (may_be_cut && skip + place.bits > size * 8)
		part.bits = size * 8 - skip;
	part.shift = place.order == MARK_LOW_ORDER_FIRST ?
			     skip :
			     size * 8 - skip - part.bits;
	return part;
}

/* What the end of @head's word cut off from @place. */
MARK_REPR_INLINE struct mark_part mark_part_after(struct mark_place place,
					     struct mark_part head)
{
	place.offset += head.bits;
	place.bits -= head.bits;
	return mark_part_at(place, head.at + head.size, head.size, false);
}

MARK_REPR_INLINE uint64_t mark_part_get(const uint8_t *bytes, struct mark_part part)
{
	const uint64_t word = mark_word_load(bytes + part.at, part.size);

	return mark_word_swap(word, part.size, part.order) >> part.shift &
	       mark_bits_mask(part.bits);
}

MARK_REPR_INLINE void mark_part_set(uint8_t *bytes, struct mark_part part,
			       uint64_t value)
{
	const uint64_t mask = mark_bits_mask(part.bits);
	uint64_t word = mark_word_load(bytes + part.at, part.size);

	word &= ~mark_word_swap(mask << part.shift, part.size, part.order);
	word |= mark_word_swap((value & mask) << part.shift, part.size,
			       part.order);
	mark_word_store(bytes + part.at, part.size, word);
}

MARK_REPR_INLINE uint64_t mark_bits_get(const uint8_t *bytes,
				   struct mark_place place)
{
	const size_t size = mark_word_size(place.span, place.room);
	const struct mark_part head =
		mark_part_at(place, place.offset / 8, size, place.span > size);
	const uint64_t first = mark_part_get(bytes, head);
	uint64_t second;

	if (head.bits == place.bits)
		return first;
	second = mark_part_get(bytes, mark_part_after(place, head));
	if (place.order == MARK_LOW_ORDER_FIRST)
		return first | second << head.bits;
	return first << (place.bits - head.bits) | second;
}

MARK_REPR_INLINE void mark_bits_set(uint8_t *bytes, struct mark_place place,
			       uint64_t value)
{
	const size_t size = mark_word_size(place.span, place.room);
	const struct mark_part head =
		mark_part_at(place, place.offset / 8, size, place.span > size);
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

#endif /* MARK_REPR_BITS_H */
