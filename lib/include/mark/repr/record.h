/* SPDX-License-Identifier: MIT */
/* Records: laid out by component clauses, or packed. */
#ifndef MARK_REPR_RECORD_H
#define MARK_REPR_RECORD_H

#include <mark/repr/component.h>

/**
 * MARK_RECORD() - Declare a record with a representation clause
 * @name: The record's name, and the prefix of all that is declared.
 * @list: A macro of one parameter X, with X(FIELD, type, position, first_bit,
 *	last_bit) for each component. The position is in bytes, and the bits
 *	count from there.
 * @size: The size clause, in bits.
 * @order: An &enum mark_bit_order.
 *
 * Declares ``struct name``, whose one member is the array ``bytes``; the
 * constants ``name_size``, ``name_offset_FIELD`` and ``name_bits_FIELD``, all in
 * bits; ``name_get_FIELD(&r)`` and ``name_set_FIELD(&r, value)``; and
 * ``name_valid(&r)``, which is true if every component is in its range.
 */
#define MARK_RECORD(name, list, size, order) \
	enum { MARK_REPR_EACH(list, MARK_REPR_PLACED, name) }; \
	MARK_REPR_INLINE void mark_repr_clauses_##name(void) \
	{ \
		MARK_REPR_EACH(list, MARK_REPR_CLAUSE, name, size, \
			       (0 list(MARK_REPR_OVERLAPS))) \
	} \
	MARK_REPR_RECORD(name, list, size, order)

/**
 * MARK_PACKED_RECORD() - Declare a record of the fewest bits
 * @name: As for MARK_RECORD().
 * @list: A macro of one parameter X, with X(FIELD, type) for each component.
 * @order: An &enum mark_bit_order.
 *
 * Components follow one another as listed, each taking its type's size.
 */
#define MARK_PACKED_RECORD(name, list, order) \
	enum { \
		MARK_REPR_EACH(list, MARK_REPR_PACKED, name) \
		mark_repr_end_##name \
	}; \
	enum { MARK_REPR_EACH(list, MARK_REPR_PACKED_BITS, name) }; \
	MARK_REPR_RECORD(name, list, mark_repr_end_##name, order)

#define MARK_REPR_PLACED(name, field, type, position, first, last) \
	name##_offset_##field = 8 * (position) + (first), \
	name##_bits_##field = (last) - (first) + 1,

/* An enumerator with no value of its own is one more than that before it. */
#define MARK_REPR_PACKED(name, field, type) \
	name##_offset_##field, \
	mark_repr_last_##name##_##field = \
		name##_offset_##field + (int)mark_repr_size_##type - 1,

#define MARK_REPR_PACKED_BITS(name, field, type) \
	name##_bits_##field = mark_repr_size_##type,

/* Counts the components that share a bit with mark_from .. mark_to. */
#define MARK_REPR_OVERLAPS(field, type, position, first, last) \
	+((last) >= (first) && 8 * (position) + (first) <= mark_to && \
	  8 * (position) + (last) >= mark_from)

#define MARK_REPR_CLAUSE(name, size, overlaps, field, type, position, first, \
			 last) \
	{ \
		enum { \
			mark_from = name##_offset_##field, \
			mark_to = 8 * (position) + (last), \
		}; \
		MARK_REPR_REQUIRE((position) >= 0 && (first) >= 0, \
				  MARK_REPR_NAME(name, field) ": a negative position or bit"); \
		MARK_REPR_REQUIRE(mark_to < mark_from || overlaps <= 1, \
				  MARK_REPR_NAME(name, field) ": overlaps another component"); \
		MARK_REPR_REQUIRE(mark_to < (int)(size), \
				  "size clause of " #name ": " #field " lies past it"); \
	}

#define MARK_REPR_NAME(name, field) "component clause of " #name "." #field

#define MARK_REPR_RECORD(name, list, size, order) \
	MARK_REPR_REQUIRE((size) > 0, "size clause of " #name ": no bits"); \
	MARK_REPR_COMPOSITE(name, size, order); \
	MARK_REPR_EACH(list, MARK_REPR_FIELD, name, order) \
	MARK_REPR_INLINE bool name##_valid(const struct name *record) \
	{ \
		bool valid = true; \
		MARK_REPR_EACH(list, MARK_REPR_FIELD_VALID, name) \
		return valid; \
	} \
	MARK_REPR_END

#define MARK_REPR_FIELD(name, order, field, type, ...) \
	MARK_REPR_REQUIRE_FIT(MARK_REPR_NAME(name, field), type, \
			      (int)name##_bits_##field); \
	MARK_REPR_REQUIRE_ALIGNED(MARK_REPR_NAME(name, field), type, \
				  name##_offset_##field, order); \
	MARK_REPR_QUERY(name, get_##field, mark_repr_value_##type, \
			(const struct name *record), \
			mark_repr_get_##type( \
				record->bytes, \
				MARK_REPR_FIELD_PLACE(name, field, order), \
				out, site)) \
	MARK_REPR_UPDATE(name, set_##field, \
			 (struct name *record, mark_repr_argument_##type value), \
			 mark_repr_set_##type( \
				 record->bytes, \
				 MARK_REPR_FIELD_PLACE(name, field, order), \
				 value, site))

#define MARK_REPR_FIELD_PLACE(name, field, order) \
	mark_place_at(sizeof(struct name), name##_offset_##field, \
		      name##_bits_##field, order)

#define MARK_REPR_FIELD_VALID(name, field, type, ...) \
	{ \
		mark_repr_value_##type out[1] = {}; \
		valid = valid && !name##_try_get_##field(record, out) && \
			mark_repr_sound_##type(out); \
	}

#endif /* MARK_REPR_RECORD_H */
