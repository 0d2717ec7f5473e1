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
 * constants ``name_size``, ``name_offset_FIELD`` and ``name_bits_FIELD``, all
 * in bits; ``name_get_FIELD(&r)`` and ``name_set_FIELD(&r, value)``; and
 * ``name_valid(&r)``, which is true if every component is in its range.
 */
#define MARK_RECORD(name, list, size, order)                       \
	MARK_REPR_CONSTANTS(list, MARK_REPR_PLACED, name);         \
	MARK_REPR_INLINE void mark_repr_clauses_##name(void)       \
	{                                                          \
		MARK_REPR_EACH(list, MARK_REPR_CLAUSE, name, size, \
			       (0 list(MARK_REPR_OVERLAPS)));      \
	}                                                          \
	MARK_REPR_RECORD(name, list, size, order)

/**
 * MARK_PACKED_RECORD() - Declare a record of the fewest bits
 * @name: As for MARK_RECORD().
 * @list: A macro of one parameter X, with X(FIELD, type) for each component.
 * @order: An &enum mark_bit_order.
 *
 * Components follow one another as listed, each taking its type's size.
 */
#define MARK_PACKED_RECORD(name, list, order)                   \
	MARK_REPR_CONSTANTS(list, MARK_REPR_PACKED, name);      \
	MARK_REPR_CONSTANTS(list, MARK_REPR_PACKED_BITS, name); \
	MARK_REPR_RECORD(name, list, 0 list(MARK_REPR_PLUS_SIZE), order)

#define MARK_REPR_CONSTANTS(list, macro, name)    \
	enum {                                    \
		MARK_REPR_EACH(list, macro, name) \
	}

#define MARK_REPR_PLACED(name, field, type, position, first, last) \
	name##_offset_##field = 8 * (position) + (first),          \
	name##_bits_##field = (last) - (first) + 1,

/* clang-format off */
/* An enumerator with no value of its own is one more than that before it. */
#define MARK_REPR_PACKED(name, field, type) \
	name##_offset_##field,              \
	mark_repr_end_##name##_##field =    \
		name##_offset_##field + (int)mark_repr_size_##type - 1,
/* clang-format on */

#define MARK_REPR_PACKED_BITS(name, field, type) \
	name##_bits_##field = mark_repr_size_##type,

#define MARK_REPR_PLUS_SIZE(field, type) +(int)MARK_PASTE(mark_repr_size_, type)

/* Counts the components that share a bit with mark_from .. mark_to. */
#define MARK_REPR_OVERLAPS(field, type, position, first, last)        \
	+((last) >= (first) && 8 * (position) + (first) <= mark_to && \
	  8 * (position) + (last) >= mark_from)

#define MARK_REPR_CLAUSE(name, size, overlaps, field, type, byte, first, last) \
	{                                                                      \
		enum {                                                         \
			mark_from = name##_offset_##field,                     \
			mark_to = 8 * (byte) + (last),                         \
		};                                                             \
		MARK_REPR_REQUIRE_PLACE(MARK_REPR_NAME(name, field), byte,     \
					first, overlaps);                      \
		MARK_REPR_REQUIRE(mark_to < (int)(size),                       \
				  "size clause of " #name ": " #field          \
				  " lies past it");                            \
	}

#define MARK_REPR_REQUIRE_PLACE(clause, byte, first, overlaps)    \
	MARK_REPR_REQUIRE((byte) >= 0 && (first) >= 0,            \
			  clause ": a negative position or bit"); \
	MARK_REPR_REQUIRE(mark_to < mark_from || overlaps <= 1,   \
			  clause ": overlaps another component")

#define MARK_REPR_NAME(name, field) "component clause of " #name "." #field

#define MARK_REPR_RECORD(name, list, size, order)                           \
	MARK_REPR_REQUIRE((size) > 0, "size clause of " #name ": no bits"); \
	MARK_REPR_COMPOSITE(name, size, order);                             \
	MARK_REPR_EACH(list, MARK_REPR_FIELD, name, order)                  \
	MARK_REPR_INLINE bool name##_valid(const struct name *record)       \
	{                                                                   \
		bool valid = true;                                          \
		MARK_REPR_EACH(list, MARK_REPR_FIELD_VALID, name)           \
		return valid;                                               \
	}                                                                   \
	MARK_REPR_END

/*
 * A packed record's entry ends at its type. The 0 is there because, before C23,
 * "..." needs an argument.
 */
#define MARK_REPR_FIELD(...) MARK_REPR_FIELD_(__VA_ARGS__, 0)
#define MARK_REPR_FIELD_VALID(...) MARK_REPR_FIELD_VALID_(__VA_ARGS__, 0)

#define MARK_REPR_FIELD_(name, order, field, type, ...)              \
	MARK_REPR_REQUIRE_FIT(MARK_REPR_NAME(name, field), type,     \
			      (int)name##_bits_##field);             \
	MARK_REPR_REQUIRE_ALIGNED(MARK_REPR_NAME(name, field), type, \
				  name##_offset_##field, order);     \
	MARK_REPR_ACCESSORS(name, field, type,                       \
			    mark_place_at(sizeof(struct name),       \
					  name##_offset_##field,     \
					  name##_bits_##field, order))

#define MARK_REPR_ACCESSORS(name, field, type, place)                          \
	MARK_REPR_QUERY(name, get_##field, mark_repr_value_##type,             \
			(const struct name *record),                           \
			mark_repr_get_##type(record->bytes, place, out, site)) \
	MARK_REPR_UPDATE(                                                      \
		name, set_##field,                                             \
		(struct name * record, mark_repr_argument_##type value),       \
		mark_repr_set_##type(record->bytes, place, value, site))

#define MARK_REPR_FIELD_VALID_(name, field, type, ...)                   \
	{                                                                \
		__extension__ mark_repr_value_##type out[1] = {};        \
		valid = valid && !name##_try_get_##field(record, out) && \
			mark_repr_sound_##type(out);                     \
	}

#endif /* MARK_REPR_RECORD_H */
