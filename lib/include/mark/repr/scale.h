/* SPDX-License-Identifier: MIT */
/* Exact arithmetic on the counts of a fixed-point type. */
#ifndef MARK_REPR_SCALE_H
#define MARK_REPR_SCALE_H

#include <mark/repr/check.h>

/* A fixed-point type: the counts @first to @last, of @num / @den each. */
struct mark_scale {
	int64_t num;
	int64_t den;
	int64_t first;
	int64_t last;
};

MARK_REPR_INLINE double mark_scale_real(struct mark_scale scale,
					mark_wide_t count)
{
	return (double)count * (double)scale.num / (double)scale.den;
}

MARK_REPR_INLINE int mark_scale_refuse(struct mark_scale scale, double real,
				       const struct mark_repr_site *site)
{
	return mark_repr_refuse(site, ERANGE, "%.15g is not in %.15g .. %.15g",
				real, mark_scale_real(scale, scale.first),
				mark_scale_real(scale, scale.last));
}

MARK_REPR_INLINE int mark_scale_check(struct mark_scale scale,
				      mark_wide_t count,
				      const struct mark_repr_site *site)
{
	if (mark_likely(count >= scale.first && count <= scale.last))
		return 0;
	return mark_scale_refuse(scale, mark_scale_real(scale, count), site);
}

MARK_REPR_INLINE int mark_scale_from_count(struct mark_scale scale,
					   mark_wide_t count, int64_t *out,
					   const struct mark_repr_site *site)
{
	const int error = mark_scale_check(scale, count, site);

	if (!error)
		*out = (int64_t)count;
	return error;
}

/* Rounds toward zero. Most operands need only the processor's own division. */
MARK_REPR_INLINE mark_wide_t mark_wide_divide(mark_wide_t a, mark_wide_t b)
{
	if (mark_likely(a == (int64_t)a && b == (int64_t)b && b > 0))
		return (int64_t)a / (int64_t)b;
	return a / b;
}

/* Rounds a number to the nearest integer. @twice is its double, truncated. */
MARK_REPR_INLINE mark_wide_t mark_wide_round(mark_wide_t twice)
{
	return (twice + (twice < 0 ? -1 : 1)) / 2;
}

MARK_REPR_INLINE int mark_scale_quotient(struct mark_scale scale,
					 mark_wide_t dividend,
					 mark_wide_t divisor, int64_t *out,
					 const struct mark_repr_site *site)
{
	if (mark_unlikely(!divisor))
		return mark_repr_refuse(site, EDOM, "division by zero");
	return mark_scale_from_count(scale, mark_wide_divide(dividend, divisor),
				     out, site);
}

MARK_REPR_INLINE int mark_scale_add(struct mark_scale scale, int64_t a,
				    int64_t b, int64_t *out,
				    const struct mark_repr_site *site)
{
	return mark_scale_from_count(scale, (mark_wide_t)a + b, out, site);
}

MARK_REPR_INLINE int mark_scale_sub(struct mark_scale scale, int64_t a,
				    int64_t b, int64_t *out,
				    const struct mark_repr_site *site)
{
	return mark_scale_from_count(scale, (mark_wide_t)a - b, out, site);
}

/*
 * A dividend above this gives a count of more than 64 bits, whatever the divisor.
 */
#define MARK_SCALE_LIMIT ((mark_wide_t)1 << 126)

MARK_REPR_INLINE int mark_scale_mul(struct mark_scale scale, int64_t a,
				    int64_t b, int64_t *out,
				    const struct mark_repr_site *site)
{
	const mark_wide_t product = (mark_wide_t)a * b;
	const mark_wide_t limit = MARK_SCALE_LIMIT / scale.num;

	if (mark_unlikely(product > limit || product < -limit))
		return mark_scale_refuse(scale,
					 mark_scale_real(scale, a) *
						 mark_scale_real(scale, b),
					 site);
	return mark_scale_quotient(scale, product * scale.num, scale.den, out,
				   site);
}

MARK_REPR_INLINE int mark_scale_div(struct mark_scale scale, int64_t a,
				    int64_t b, int64_t *out,
				    const struct mark_repr_site *site)
{
	return mark_scale_quotient(scale, (mark_wide_t)a * scale.den,
				   (mark_wide_t)b * scale.num, out, site);
}

MARK_REPR_INLINE int mark_scale_check_ratio(mark_wide_t num, mark_wide_t den,
					    const struct mark_repr_site *site)
{
	return __extension__(
		mark_repr_check(num, INT64_MIN, INT64_MAX, site) ?:
			mark_repr_check(den, INT64_MIN, INT64_MAX, site));
}

MARK_REPR_INLINE int mark_scale_scale(struct mark_scale scale, int64_t a,
				      mark_wide_t num, mark_wide_t den,
				      int64_t *out,
				      const struct mark_repr_site *site)
{
	return __extension__(
		mark_scale_check_ratio(num, den, site) ?:
			mark_scale_quotient(scale, a * num, den, out, site));
}

MARK_REPR_INLINE int mark_scale_from_ratio(struct mark_scale scale,
					   mark_wide_t num, mark_wide_t den,
					   int64_t *out,
					   const struct mark_repr_site *site)
{
	return __extension__(mark_scale_check_ratio(num, den, site) ?:
				     mark_scale_quotient(scale, num * scale.den,
							 den * scale.num, out,
							 site));
}

MARK_REPR_INLINE int mark_scale_to_integer(struct mark_scale scale, int64_t a,
					   int64_t *out,
					   const struct mark_repr_site *site)
{
	const struct mark_scale whole = { 1, 1, INT64_MIN, INT64_MAX };
	const mark_wide_t twice =
		mark_wide_divide((mark_wide_t)a * scale.num * 2, scale.den);

	return mark_scale_from_count(whole, mark_wide_round(twice), out, site);
}

/*
 * A double is a 53-bit integer times a power of two. Working on those rounds
 * once, where multiplying by 1 / Small would round three times.
 */
MARK_REPR_INLINE int mark_scale_from_double(struct mark_scale scale,
					    double real, int64_t *out,
					    const struct mark_repr_site *site)
{
	mark_wide_t twice;
	uint64_t bits;
	int shift;

	__builtin_memcpy(&bits, &real, sizeof(bits));
	/* Tiny numbers come to zero with or without the leading 1. */
	twice = (mark_wide_t)(bits << 12 >> 12 | UINT64_C(1) << 52) * scale.den;
	shift = (int)(bits << 1 >> 53) - 1023 - 52 + 1;
	if (shift < 0)
		twice >>= shift < -127 ? 127 : -shift;
	else if (shift < 126 && twice <= (MARK_SCALE_LIMIT - 1) * 2 >> shift)
		twice <<= shift;
	else
		return mark_scale_refuse(scale, real, site);
	twice = mark_wide_divide(twice, scale.num);
	return mark_scale_from_count(
		scale, mark_wide_round(real < 0 ? -twice : twice), out, site);
}

#endif /* MARK_REPR_SCALE_H */
