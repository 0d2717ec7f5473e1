/* SPDX-License-Identifier: MIT */
/*
 * What makes a type T fit to be a component of a record or an array, and C's
 * own types in that form. T provides:
 *
 *   mark_repr_value_T     the type that getters return
 *   mark_repr_argument_T  the type that setters take
 *   mark_repr_kind_T      which placement rules apply
 *   mark_repr_size_T      the bits that packing gives it
 *   mark_repr_least_T     the fewest bits that hold it
 *   mark_repr_most_T      the most bits that it may be given
 *   mark_repr_get_T(bytes, place, out, site)
 *   mark_repr_set_T(bytes, place, value, site)
 *   mark_repr_sound_T(&value)
 *
 * The first two check a scalar, and change nothing if it fails. The third says
 * whether the components of a value, if it has any, are in their ranges.
 */
#ifndef MARK_REPR_COMPONENT_H
#define MARK_REPR_COMPONENT_H

#include <limits.h>

#include <mark/repr/bits.h>
#include <mark/repr/check.h>

#define MARK_REPR_DISCRETE 0
#define MARK_REPR_FLOAT 1
#define MARK_REPR_NESTED(order) (2 + (int)(order))

/* The bits that a number up to @n needs; none for 0. */
#define MARK_REPR_BITS(n) \
	(64 - __builtin_clzll((uint64_t)(n) | 1) - !(uint64_t)(n))

/*
 * The size of a range, which has no bias, and a sign bit only if it needs one. A
 * bound such as -1e3 must become a signed integer before an unsigned one.
 */
#define MARK_REPR_RANGE_BITS(first, last) \
	MARK_REPR_WIDE_BITS((mark_wide_t)(first), (mark_wide_t)(last))
#define MARK_REPR_WIDE_BITS(first, last)     \
	(first >= 0 ? MARK_REPR_BITS(last) : \
		      1 + MARK_REPR_BITS(~first | (last > 0 ? last : 0)))

#define MARK_REPR_TRAITS(name, value, argument, kind, size, least, most) \
	typedef value mark_repr_value_##name;                            \
	typedef argument mark_repr_argument_##name;                      \
	enum {                                                           \
		mark_repr_kind_##name = (kind),                          \
		mark_repr_size_##name = (size),                          \
		mark_repr_least_##name = (least),                        \
		mark_repr_most_##name = (most),                          \
	}

#define MARK_REPR_GETTER(name)                                 \
	MARK_REPR_INLINE int mark_repr_get_##name(             \
		const uint8_t *bytes, struct mark_place place, \
		mark_repr_value_##name *out,                   \
		const struct mark_repr_site *site __attribute__((unused)))

#define MARK_REPR_SETTER(name)                           \
	MARK_REPR_INLINE int mark_repr_set_##name(       \
		uint8_t *bytes, struct mark_place place, \
		mark_repr_argument_##name value,         \
		const struct mark_repr_site *site __attribute__((unused)))

#define MARK_REPR_SOUND(name, answer)                                        \
	MARK_REPR_INLINE bool mark_repr_sound_##name(                        \
		const mark_repr_value_##name *value __attribute__((unused))) \
	{                                                                    \
		return answer;                                               \
	}

/* Refuses @bits for a @type. @clause is a string that names the clause. */
#define MARK_REPR_REQUIRE_FIT(clause, type, bits)                             \
	MARK_REPR_REQUIRE((int)mark_repr_kind_##type != MARK_REPR_FLOAT ||    \
				  (bits) == (int)mark_repr_size_##type,       \
			  clause ": a float takes 32 bits, and a double 64"); \
	MARK_REPR_REQUIRE((int)mark_repr_kind_##type == MARK_REPR_FLOAT ||    \
				  (bits) >= (int)mark_repr_least_##type,      \
			  clause ": too few bits for " #type);                \
	MARK_REPR_REQUIRE((int)mark_repr_kind_##type == MARK_REPR_FLOAT ||    \
				  (bits) <= (int)mark_repr_most_##type,       \
			  clause ": too many bits for " #type)

/* Refuses a @type at @offset in an object of bit order @order. */
#define MARK_REPR_REQUIRE_ALIGNED(clause, type, offset, order)                 \
	MARK_REPR_REQUIRE((int)mark_repr_kind_##type == MARK_REPR_DISCRETE ||  \
				  (offset) % 8 == 0,                           \
			  clause ": " #type " must start on a byte boundary"); \
	MARK_REPR_REQUIRE(                                                     \
		mark_repr_size_##type % 8 == 0 ||                              \
			(int)mark_repr_kind_##type == MARK_REPR_DISCRETE ||    \
			(int)mark_repr_kind_##type == MARK_REPR_NESTED(order), \
		clause ": " #type                                              \
		       " ends within a byte, in the other bit order")

MARK_REPR_INLINE mark_wide_t mark_repr_load(const uint8_t *bytes,
					    struct mark_place place,
					    bool is_signed)
{
	const size_t spare = 64 - place.bits;
	uint64_t bits;

	if (!place.bits)
		return 0;
	bits = mark_bits_get(bytes, place);
	if (is_signed)
		return (int64_t)(bits << spare) >> spare;
	return bits;
}

/* Stores @value, unless its check gave an @error. */
MARK_REPR_INLINE int mark_repr_store(uint8_t *bytes, struct mark_place place,
				     mark_wide_t value, int error)
{
	if (!error && place.bits)
		mark_bits_set(bytes, place, (uint64_t)value);
	return error;
}

/*
 * Defines the accessors of a type that is stored as an integer. @encode makes that
 * integer from `value`, @decode does the reverse from `number`, and @check gives
 * the status of `number`.
 */
#define MARK_REPR_NUMBERED(name, is_signed, check, encode, decode)   \
	MARK_REPR_SOUND(name, true)                                  \
	MARK_REPR_GETTER(name)                                       \
	{                                                            \
		const mark_wide_t number =                           \
			mark_repr_load(bytes, place, is_signed);     \
		const int error = check;                             \
		if (!error)                                          \
			*out = decode;                               \
		return error;                                        \
	}                                                            \
	MARK_REPR_SETTER(name)                                       \
	{                                                            \
		const mark_wide_t number = encode;                   \
		return mark_repr_store(bytes, place, number, check); \
	}                                                            \
	MARK_REPR_END

#define MARK_REPR_INTEGER(name, type, first, last)                            \
	MARK_REPR_NUMBERED(name, (mark_wide_t)(first) < 0,                    \
			   mark_repr_check(number, first, last, site), value, \
			   (type)number)

#define MARK_REPR_EXACT_WIDTH(type, first, last)                      \
	MARK_REPR_TRAITS(type, type, mark_wide_t, MARK_REPR_DISCRETE, \
			 sizeof(type) * 8, sizeof(type) * 8, 64);     \
	MARK_REPR_INTEGER(type, type, first, last)

MARK_REPR_EXACT_WIDTH(int8_t, INT8_MIN, INT8_MAX);
MARK_REPR_EXACT_WIDTH(int16_t, INT16_MIN, INT16_MAX);
MARK_REPR_EXACT_WIDTH(int32_t, INT32_MIN, INT32_MAX);
MARK_REPR_EXACT_WIDTH(int64_t, INT64_MIN, INT64_MAX);
MARK_REPR_EXACT_WIDTH(uint8_t, 0, UINT8_MAX);
MARK_REPR_EXACT_WIDTH(uint16_t, 0, UINT16_MAX);
MARK_REPR_EXACT_WIDTH(uint32_t, 0, UINT32_MAX);
MARK_REPR_EXACT_WIDTH(uint64_t, 0, UINT64_MAX);

/* As in a bit-field, these two have the range of the bits that they get. */
MARK_REPR_TRAITS(unsigned, unsigned int, mark_wide_t, MARK_REPR_DISCRETE, 32, 1,
		 32);
MARK_REPR_NUMBERED(unsigned, false,
		   mark_repr_check(number, 0, mark_bits_mask(place.bits), site),
		   value, (unsigned int)number);

MARK_REPR_TRAITS(signed, int, mark_wide_t, MARK_REPR_DISCRETE, 32, 1, 32);
MARK_REPR_NUMBERED(signed, true,
		   mark_repr_check(number, -(INT64_C(1) << (place.bits - 1)),
				   (INT64_C(1) << (place.bits - 1)) - 1, site),
		   value, (int)number);

/* Before C23, `bool` is a macro and arrives here as `_Bool`. Serve either. */
#define MARK_REPR_BOOLEAN(name)                                           \
	MARK_REPR_TRAITS(name, bool, bool, MARK_REPR_DISCRETE, 1, 1, 64); \
	MARK_REPR_INTEGER(name, bool, 0, 1)

MARK_REPR_BOOLEAN(bool);

/* A float's setter takes a double, to refuse what a float cannot hold. */
#define MARK_REPR_IEEE(type, word)                                           \
	MARK_REPR_TRAITS(type, type, double, MARK_REPR_FLOAT,                \
			 sizeof(type) * 8, sizeof(type) * 8,                 \
			 sizeof(type) * 8);                                  \
	MARK_REPR_SOUND(type, true)                                          \
	MARK_REPR_GETTER(type)                                               \
	{                                                                    \
		const word bits = (word)mark_bits_get(bytes, place);         \
		__builtin_memcpy(out, &bits, sizeof(bits));                  \
		return 0;                                                    \
	}                                                                    \
	MARK_REPR_SETTER(type)                                               \
	{                                                                    \
		const type narrow = (type)value;                             \
		word bits;                                                   \
		__builtin_memcpy(&bits, &narrow, sizeof(bits));              \
		return mark_repr_store(                                      \
			bytes, place, bits,                                  \
			__builtin_isinf(narrow) && !__builtin_isinf(value) ? \
				mark_repr_refuse(                            \
					site, ERANGE,                        \
					"%g is too large for a " #type,      \
					value) :                             \
				0);                                          \
	}                                                                    \
	MARK_REPR_END

MARK_REPR_IEEE(float, uint32_t);
MARK_REPR_IEEE(double, uint64_t);

/* Copies the first @bits of an object, and leaves the rest of its last byte. */
MARK_REPR_INLINE int mark_repr_copy(uint8_t *to, const uint8_t *from,
				    size_t bits, enum mark_bit_order order)
{
	const struct mark_place rest =
		mark_place_at(bits / 8 + 1, bits / 8 * 8, bits % 8, order);

	__builtin_memcpy(to, from, bits / 8);
	return mark_repr_store(to, rest, mark_repr_load(from, rest, false), 0);
}

/* What records and arrays share: the struct, and its use as a component. */
#define MARK_REPR_COMPOSITE(name, size, order)                               \
	enum {                                                               \
		name##_size = (size)                                         \
	};                                                                   \
	struct name {                                                        \
		uint8_t bytes[MARK_BITS_BYTES(name##_size)];                 \
	};                                                                   \
	MARK_REPR_TRAITS(name, struct name, struct name,                     \
			 MARK_REPR_NESTED(order), name##_size, name##_size,  \
			 INT_MAX);                                           \
	MARK_REPR_INLINE bool name##_valid(const struct name *);             \
	MARK_REPR_SOUND(name, name##_valid(value))                           \
	MARK_REPR_GETTER(name)                                               \
	{                                                                    \
		out->bytes[sizeof(*out) - 1] = 0;                            \
		return mark_repr_copy(out->bytes, bytes + place.offset / 8,  \
				      name##_size, order);                   \
	}                                                                    \
	MARK_REPR_SETTER(name)                                               \
	{                                                                    \
		return mark_repr_copy(bytes + place.offset / 8, value.bytes, \
				      name##_size, order);                   \
	}                                                                    \
	MARK_REPR_END

#endif /* MARK_REPR_COMPONENT_H */
