/* SPDX-License-Identifier: MIT */
/* Integer ranges and their size clauses. */
#ifndef MARK_REPR_RANGE_H
#define MARK_REPR_RANGE_H

#include <mark/repr/component.h>

/**
 * MARK_RANGE() - Declare an integer range, of the fewest bits that hold it
 * @name: The range's name, and the prefix of all that is declared.
 * @first: Its lowest value.
 * @last: Its highest value.
 *
 * Declares the type ``name_t``, which is the first of int, int64_t and uint64_t
 * to hold the range; the constants ``name_first``, ``name_last`` and
 * ``name_size``; ``name_valid(n)``; and ``name_from(n)``, which checks ``n``
 * and returns it.
 */
#define MARK_RANGE(name, first, last) \
	MARK_SIZED_RANGE(name, first, last, MARK_REPR_RANGE_BITS(first, last))

/**
 * MARK_SIZED_RANGE() - Declare an integer range with a size clause
 * @name: As for MARK_RANGE().
 * @first: Its lowest value.
 * @last: Its highest value.
 * @size: The bits that it takes when packed, at most 64.
 *
 * Values are stored as they are, with a sign bit only if @first is negative:
 * 100 .. 101 needs 7 bits.
 */
#define MARK_SIZED_RANGE(name, first, last, size)                             \
	MARK_REPR_REQUIRE(MARK_REPR_WHOLE(first) && MARK_REPR_WHOLE(last),    \
			  "range of " #name ": a bound is not an integer");   \
	MARK_REPR_REQUIRE((mark_wide_t)(first) <= (mark_wide_t)(last),        \
			  "range of " #name ": the first is above the last"); \
	MARK_REPR_REQUIRE(                                                    \
		MARK_REPR_WITHIN(first, last, INT64_MIN, INT64_MAX) ||        \
			MARK_REPR_WITHIN(first, last, 0, UINT64_MAX),         \
		"range of " #name ": needs more than 64 bits");               \
	typedef MARK_REPR_RANGE_TYPE(first, last) name##_t;                   \
	__extension__ enum {                                                  \
		name##_first = (name##_t)(first),                             \
		name##_last = (name##_t)(last),                               \
	};                                                                    \
	__extension__ enum {                                                  \
		name##_size = (size)                                          \
	};                                                                    \
	MARK_REPR_TRAITS(name, name##_t, mark_wide_t, MARK_REPR_DISCRETE,     \
			 name##_size, MARK_REPR_RANGE_BITS(first, last), 64); \
	MARK_REPR_REQUIRE_FIT("size clause of " #name, name,                  \
			      (int)name##_size);                              \
	MARK_REPR_INLINE bool name##_valid(mark_wide_t number)                \
	{                                                                     \
		return !mark_repr_check(number, name##_first, name##_last,    \
					NULL);                                \
	}                                                                     \
	MARK_REPR_QUERY(                                                      \
		name, from, name##_t, (mark_wide_t number),                   \
		mark_repr_check(number, name##_first, name##_last, site) ?:   \
			(*out = (name##_t)number, 0))                         \
	MARK_REPR_INTEGER(name, name##_t, name##_first, name##_last)

#define MARK_REPR_WHOLE(bound) ((mark_wide_t)(bound) == (bound))

#define MARK_REPR_WITHIN(first, last, lowest, highest)    \
	((mark_wide_t)(first) >= (mark_wide_t)(lowest) && \
	 (mark_wide_t)(last) <= (mark_wide_t)(highest))

#define MARK_REPR_RANGE_TYPE(first, last)                                      \
	MARK_REPR_CHOOSE_TYPE(                                                 \
		MARK_REPR_WITHIN(first, last, INT_MIN, INT_MAX), int,          \
		MARK_REPR_CHOOSE_TYPE(MARK_REPR_WITHIN(first, last, INT64_MIN, \
						       INT64_MAX),             \
				      int64_t, uint64_t))

#endif /* MARK_REPR_RANGE_H */
