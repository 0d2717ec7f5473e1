/* SPDX-License-Identifier: MIT */
/* Fixed-point types: a value is a whole count of the type's Small. */
#ifndef MARK_REPR_FIXED_H
#define MARK_REPR_FIXED_H

#include <mark/repr/component.h>
#include <mark/repr/scale.h>

/**
 * MARK_FIXED() - Declare a fixed-point type with a binary Small
 * @name: The type's name, and the prefix of all that is declared.
 * @delta: The coarsest step that will do. Small is the largest power of two
 *	that is not above it.
 * @first: The lowest value.
 * @last: The highest value.
 *
 * Declares ``struct name``, whose one member is ``count``; ``name_size``, in
 * bits; ``name_small()``, ``name_first()`` and ``name_last()``;
 * ``name_from_double(x)``, ``name_from_ratio(num, den)`` and
 * ``name_from_count(n)``; ``name_to_double(a)`` and ``name_to_integer(a)``; and
 * ``name_add(a, b)``, ``name_sub(a, b)``, ``name_mul(a, b)``,
 * ``name_div(a, b)`` and ``name_scale(a, num, den)``.
 *
 * Conversion from a double, and to an integer, rounds to the nearest, and away
 * from zero at a tie. All else is computed exactly, then rounded toward zero.
 */
#define MARK_FIXED(name, delta, first, last)                                \
	MARK_FIXED_SMALL(                                                   \
		name, delta, first, last,                                   \
		MARK_REPR_FLOOR_POWER((delta) < 1 ? 1 : (delta)),           \
		MARK_REPR_FINEST /                                          \
			MARK_REPR_FLOOR_POWER(((delta) < 1 ? (delta) : 1) * \
					      (double)MARK_REPR_FINEST))

/**
 * MARK_FIXED_SMALL() - Declare a fixed-point type with a Small clause
 * @name: As for MARK_FIXED().
 * @delta: The coarsest step that will do.
 * @first: The lowest value.
 * @last: The highest value.
 * @num: Small's numerator: a ratio of integers is exact, where 0.01 is not.
 * @den: Small's denominator. Small may not be above @delta.
 */
#define MARK_FIXED_SMALL(name, delta, first, last, num, den)                  \
	MARK_REPR_FIXED_CLAUSE(name, delta, first, last, num, den);           \
	MARK_REPR_FIXED_BOUNDS(name, first, last);                            \
	MARK_REPR_FIXED_TYPE(name);                                           \
	MARK_REPR_FIXED_FUNCTIONS(name);                                      \
	MARK_REPR_TRAITS(name, struct name, struct name, MARK_REPR_DISCRETE,  \
			 name##_size, name##_size, 64);                       \
	MARK_REPR_NUMBERED(name, (int64_t)mark_repr_first_##name < 0,         \
			   mark_scale_check(mark_repr_scale_##name(), number, \
					    site),                            \
			   value.count, mark_repr_make_##name(number))

#define MARK_REPR_FINEST (INT64_C(1) << 62)

/* The largest power of two that is not above @x, kept within 1 .. 2^62. */
#define MARK_REPR_FLOOR_POWER(x)             \
	((x) < 1       ? 1 :                 \
	 (x) >= 0x1p62 ? MARK_REPR_FINEST :  \
			 MARK_REPR_FINEST >> \
				 (__builtin_clzll((uint64_t)(x) | 1) - 1))

#define MARK_REPR_FIXED_CLAUSE(name, delta, first, last, num, den)            \
	__extension__ enum {                                                  \
		mark_repr_num_##name = (int64_t)(num),                        \
		mark_repr_den_##name = (int64_t)(den),                        \
	};                                                                    \
	MARK_REPR_REQUIRE((delta) >= 0x1p-62,                                 \
			  "delta of " #name ": below 2^-62");                 \
	MARK_REPR_REQUIRE((int64_t)(num) == (num) && (int64_t)(num) > 0 &&    \
				  (int64_t)(den) == (den) &&                  \
				  (int64_t)(den) > 0,                         \
			  "small clause of " #name                            \
			  ": not a ratio of positive integers");              \
	MARK_REPR_REQUIRE(MARK_REPR_REAL(name, 1) <= (delta),                 \
			  "small clause of " #name ": above the delta");      \
	MARK_REPR_REQUIRE((double)(first) <= (double)(last),                  \
			  "range of " #name ": the first is above the last"); \
	MARK_REPR_REQUIRE(MARK_REPR_COUNT(name, first) >= -0x1p63 &&          \
				  MARK_REPR_COUNT(name, last) < 0x1p63,       \
			  "range of " #name ": needs more than 64 bits")

/* From a count to its value and back, in constant expressions. */
#define MARK_REPR_REAL(name, count)                       \
	((double)(count) * (double)mark_repr_num_##name / \
	 (double)mark_repr_den_##name)
#define MARK_REPR_COUNT(name, real)                      \
	((double)(real) * (double)mark_repr_den_##name / \
	 (double)mark_repr_num_##name)
#define MARK_REPR_NEAREST(count) \
	((int64_t)((long double)(count) + ((count) < 0 ? -0.5L : 0.5L)))

/* Whether a bound is one step outside an integer type whose top bit is @edge. */
#define MARK_REPR_SPILLS_BELOW(low, high, edge) \
	((low) == -1 - edge && (high) <= edge)
#define MARK_REPR_SPILLS_ABOVE(low, high, edge)    \
	(((high) == edge && (low) >= -1 - edge) || \
	 ((high) == 2 * edge && (low) >= 0))
#define MARK_REPR_SPILLS(side, low, high)                         \
	((low) < (high) &&                                        \
	 (side(low, high, 0x80LL) || side(low, high, 0x8000LL) || \
	  side(low, high, 0x80000000LL)))

/*
 * As in GNAT, a bound that lies between two steps moves outward, and one that
 * alone spills out of 8, 16 or 32 bits moves in by a step.
 */
#define MARK_REPR_FIXED_BOUNDS(name, first, last)                            \
	__extension__ enum {                                                 \
		mark_repr_near_first_##name =                                \
			MARK_REPR_NEAREST(MARK_REPR_COUNT(name, first)),     \
		mark_repr_near_last_##name =                                 \
			MARK_REPR_NEAREST(MARK_REPR_COUNT(name, last)),      \
	};                                                                   \
	__extension__ enum {                                                 \
		mark_repr_low_##name =                                       \
			(int64_t)mark_repr_near_first_##name -               \
			(MARK_REPR_REAL(name, mark_repr_near_first_##name) > \
			 (first)),                                           \
		mark_repr_high_##name =                                      \
			(int64_t)mark_repr_near_last_##name +                \
			(MARK_REPR_REAL(name, mark_repr_near_last_##name) <  \
			 (last)),                                            \
	};                                                                   \
	MARK_REPR_FIXED_TRIM(name, (int64_t)mark_repr_low_##name,            \
			     (int64_t)mark_repr_high_##name)

#define MARK_REPR_FIXED_TRIM(name, low, high)                                \
	__extension__ enum {                                                 \
		mark_repr_first_##name =                                     \
			low +                                                \
			MARK_REPR_SPILLS(MARK_REPR_SPILLS_BELOW, low, high), \
		mark_repr_last_##name =                                      \
			high -                                               \
			MARK_REPR_SPILLS(MARK_REPR_SPILLS_ABOVE, low, high), \
	}

#define MARK_REPR_FIXED_TYPE(name)                                            \
	struct name {                                                         \
		int64_t count;                                                \
	};                                                                    \
	__extension__ enum {                                                  \
		name##_size = MARK_REPR_RANGE_BITS(mark_repr_first_##name,    \
						   mark_repr_last_##name)     \
	};                                                                    \
	MARK_REPR_INLINE struct mark_scale mark_repr_scale_##name(void)       \
	{                                                                     \
		const struct mark_scale scale = { mark_repr_num_##name,       \
						  mark_repr_den_##name,       \
						  mark_repr_first_##name,     \
						  mark_repr_last_##name };    \
		return scale;                                                 \
	}                                                                     \
	MARK_REPR_INLINE struct name mark_repr_make_##name(mark_wide_t count) \
	{                                                                     \
		const struct name value = { (int64_t)count };                 \
		return value;                                                 \
	}                                                                     \
	MARK_REPR_INLINE struct name name##_first(void)                       \
	{                                                                     \
		return mark_repr_make_##name(mark_repr_first_##name);         \
	}                                                                     \
	MARK_REPR_INLINE struct name name##_last(void)                        \
	{                                                                     \
		return mark_repr_make_##name(mark_repr_last_##name);          \
	}                                                                     \
	MARK_REPR_INLINE double name##_small(void)                            \
	{                                                                     \
		return MARK_REPR_REAL(name, 1);                               \
	}                                                                     \
	MARK_REPR_INLINE double name##_to_double(struct name a)               \
	{                                                                     \
		return MARK_REPR_REAL(name, a.count);                         \
	}                                                                     \
	MARK_REPR_END

/*
 * Defines name_verb() and name_try_verb(), which pass "..." to mark_scale_verb().
 */
#define MARK_REPR_FIXED_OPERATION(name, verb, parameters, ...)      \
	MARK_REPR_QUERY(name, verb, struct name, parameters,        \
			mark_scale_##verb(mark_repr_scale_##name(), \
					  __VA_ARGS__, &out->count, site))

#define MARK_REPR_FIXED_BINARY(name, verb)                                    \
	MARK_REPR_FIXED_OPERATION(name, verb, (struct name a, struct name b), \
				  a.count, b.count)

#define MARK_REPR_FIXED_FUNCTIONS(name)                                    \
	MARK_REPR_FIXED_OPERATION(name, from_count, (mark_wide_t count),   \
				  count)                                   \
	MARK_REPR_FIXED_OPERATION(name, from_double, (double real), real)  \
	MARK_REPR_FIXED_OPERATION(name, from_ratio,                        \
				  (mark_wide_t num, mark_wide_t den), num, \
				  den)                                     \
	MARK_REPR_FIXED_OPERATION(name, scale,                             \
				  (struct name a, mark_wide_t num,         \
				   mark_wide_t den),                       \
				  a.count, num, den)                       \
	MARK_REPR_FIXED_BINARY(name, add)                                  \
	MARK_REPR_FIXED_BINARY(name, sub)                                  \
	MARK_REPR_FIXED_BINARY(name, mul)                                  \
	MARK_REPR_FIXED_BINARY(name, div)                                  \
	MARK_REPR_QUERY(name, to_integer, int64_t, (struct name a),        \
			mark_scale_to_integer(mark_repr_scale_##name(),    \
					      a.count, out, site))         \
	MARK_REPR_END

#endif /* MARK_REPR_FIXED_H */
