/* SPDX-License-Identifier: MIT */
/* Packed arrays. */
#ifndef MARK_REPR_ARRAY_H
#define MARK_REPR_ARRAY_H

#include <mark/repr/component.h>

/**
 * MARK_PACKED_ARRAY() - Declare an array whose elements take their type's size
 * @name: The array's name, and the prefix of all that is declared.
 * @type: The elements' type.
 * @count: How many there are.
 * @order: An &enum mark_bit_order.
 *
 * Declares ``struct name``, whose one member is the array ``bytes``; the
 * constants ``name_count``, ``name_size`` and ``name_component_size``;
 * ``name_get(&a, index)`` and ``name_set(&a, index, value)``, which check the
 * index too; and ``name_valid(&a)``, which is true if every element is in its
 * range.
 */
#define MARK_PACKED_ARRAY(name, type, count, order) \
	MARK_ARRAY(name, type, count, MARK_PASTE(mark_repr_size_, type), order)

/**
 * MARK_ARRAY() - Declare an array with a component size clause
 * @name: As for MARK_PACKED_ARRAY().
 * @type: The elements' type.
 * @count: How many there are.
 * @bits: The size of each.
 * @order: An &enum mark_bit_order.
 */
#define MARK_ARRAY(name, type, count, bits, order) \
	MARK_REPR_ARRAY(name, type, count, (int)(bits), order)

/* As in GNAT, only a short array can share its last byte with a neighbour. */
#define MARK_REPR_ARRAY_SIZE(bits) \
	((bits) <= 128 ? (bits) : (int)MARK_BITS_BYTES(bits) * 8)

#define MARK_REPR_ARRAY(name, type, count, bits, order)                        \
	MARK_REPR_REQUIRE((count) > 0 && (bits) > 0,                           \
			  "size clause of " #name ": no bits");                \
	MARK_REPR_REQUIRE((mark_wide_t)(count) * (bits) <= INT_MAX - 7,        \
			  "size clause of " #name ": 256 MiB or more");        \
	MARK_REPR_REQUIRE_FIT("component size clause of " #name, type, bits);  \
	MARK_REPR_REQUIRE_ALIGNED("component size clause of " #name, type,     \
				  bits, order);                                \
	enum {                                                                 \
		name##_count = (count),                                        \
		name##_component_size = (bits)                                 \
	};                                                                     \
	MARK_REPR_COMPOSITE(name, MARK_REPR_ARRAY_SIZE((count) * (bits)),      \
			    order);                                            \
	MARK_REPR_QUERY(name, get, mark_repr_value_##type,                     \
			(const struct name *array, mark_wide_t index),         \
			mark_repr_check_index(index, count, site) ?:           \
				mark_repr_get_##type(                          \
					array->bytes,                          \
					mark_repr_element(sizeof(*array),      \
							  index, bits, order), \
					out, site))                            \
	MARK_REPR_UPDATE(                                                      \
		name, set,                                                     \
		(struct name * array, mark_wide_t index,                       \
		 mark_repr_argument_##type value),                             \
		mark_repr_check_index(index, count, site) ?:                   \
			mark_repr_set_##type(array->bytes,                     \
					     mark_repr_element(sizeof(*array), \
							       index, bits,    \
							       order),         \
					     value, site))                     \
	MARK_REPR_INLINE bool name##_valid(const struct name *array)           \
	{                                                                      \
		__extension__ mark_repr_value_##type out[1] = {};              \
		int index = 0;                                                 \
		while (!name##_try_get(array, index, out) &&                   \
		       mark_repr_sound_##type(out))                            \
			index++;                                               \
		return index == name##_count;                                  \
	}                                                                      \
	MARK_REPR_END

MARK_REPR_INLINE int mark_repr_check_index(mark_wide_t index, int count,
					   const struct mark_repr_site *site)
{
	if (mark_likely(index >= 0 && index < count))
		return 0;
	return mark_repr_refuse(site, ERANGE, "index %.0Lf is not in 0 .. %d",
				(long double)index, count - 1);
}

MARK_REPR_INLINE struct mark_place mark_repr_element(size_t room,
						     mark_wide_t index,
						     size_t bits,
						     enum mark_bit_order order)
{
	/* Within a byte, elements start at the multiples of this. */
	const size_t step = (bits | 8) & -(bits | 8);
	struct mark_place place = mark_place_at(room, 8 - step, bits, order);

	/* The span is that of the worst start, so that it is a constant. */
	place.offset = (size_t)index * bits;
	place.indexed = true;
	return place;
}

#endif /* MARK_REPR_ARRAY_H */
