// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fixed point: rounding, and the edges of 64 bits.
 * Runs on: host asan arm64
 */
#include <math.h>

#include "raises.h"

MARK_FIXED(eighths, 0.2, -100.0, 100.0);
MARK_FIXED(q15, 0x1p-15, -1.0, 1.0);
MARK_FIXED(coarse, 1000, 0, 5000);
MARK_FIXED(finest, 0x1p-62, -2.0, 1.5);
MARK_FIXED(whole, 1, -0x1p63, 0x1p62);
MARK_FIXED_SMALL(cents, 0.01, -0.07, 1e6, 1, 100);
MARK_FIXED_SMALL(odd, 0.3, -300, 300, 3, 10);
MARK_FIXED_SMALL(vast, 1e18, -9e36, 9e36, 1000000000000000000, 1);

TEST(small_is_the_largest_power_of_two_within_the_delta)
{
	EXPECT_TRUE(eighths_small() == 0.125);
	EXPECT_TRUE(coarse_small() == 512);
	EXPECT_TRUE(whole_small() == 1);
	EXPECT_TRUE(finest_small() == 0x1p-62);
}

TEST(bounds_are_whole_steps)
{
	EXPECT_EQ(-7, cents_first().count);
	EXPECT_EQ(10, coarse_last().count);
	EXPECT_EQ(16, q15_size);
	EXPECT_EQ(INT16_MIN, q15_first().count);
	EXPECT_EQ(INT16_MAX, q15_last().count);
	EXPECT_EQ(INT64_MIN, finest_first().count);
}

TEST(conversion_rounds_to_nearest_and_ties_away)
{
	EXPECT_EQ(1, eighths_from_double(0.0625).count);
	EXPECT_EQ(-1, eighths_from_double(-0.0625).count);
	EXPECT_EQ(0, eighths_from_double(0x1.fffffffffffffp-5).count);
	EXPECT_EQ(0, finest_from_double(0x1p-1074).count);
	EXPECT_EQ(0, finest_from_double(-0.0).count);
	EXPECT_EQ(INT64_MIN, finest_from_double(-2).count);
	EXPECT_EQ(3, vast_from_double(2.5e18).count);
	/* This double is a little below 0.015, though 100 times it is 1.5. */
	EXPECT_EQ(1, cents_from_double(0.015).count);
	EXPECT_EQ(-3, eighths_to_integer(eighths_from_double(-2.5)));
	EXPECT_EQ(2, eighths_to_integer(eighths_from_double(2.375)));
	EXPECT_TRUE(cents_to_double(cents_from_ratio(7, 100)) == 0.07);
}

TEST(products_and_quotients_round_toward_zero)
{
	for (int a = -50; a <= 50; a++) {
		for (int b = -50; b <= 50; b += 3) {
			const struct odd x = { a }, y = { b };

			ASSERT_EQ(a * b * 3 / 10, odd_mul(x, y).count);
			ASSERT_EQ(a * 10 / (b * 3), odd_div(x, y).count);
			ASSERT_EQ(a * 7 / b, odd_scale(x, 7, b).count);
			ASSERT_EQ(a * 10 / (b * 3), odd_from_ratio(a, b).count);
		}
	}
}

TEST(intermediate_results_may_pass_64_bits)
{
	const struct finest x = finest_from_double(-1.25);

	EXPECT_EQ(x.count, finest_mul(x, finest_from_ratio(1, 1)).count);
	EXPECT_EQ(INT64_C(1) << 62, finest_div(x, x).count);
	EXPECT_EQ(x.count, finest_scale(x, INT64_MIN, INT64_MIN).count);
	EXPECT_EQ(INT64_MIN, whole_to_integer(whole_first()));
}

TEST(overflow_is_refused)
{
	const struct whole lowest = whole_first(), minus_one = { -1 };
	struct whole out = { 7 };
	struct vast big;
	int64_t integer;

	EXPECT_EQ(-ERANGE, whole_try_add(lowest, lowest, &out));
	EXPECT_EQ(-ERANGE, whole_try_sub(whole_last(), lowest, &out));
	EXPECT_EQ(-ERANGE, whole_try_mul(lowest, lowest, &out));
	EXPECT_EQ(-ERANGE, whole_try_div(lowest, minus_one, &out));
	EXPECT_EQ(-ERANGE, whole_try_from_ratio(UINT64_MAX, 1, &out));
	EXPECT_EQ(-ERANGE, whole_try_from_double(NAN, &out));
	EXPECT_EQ(-ERANGE, whole_try_from_double(-INFINITY, &out));
	EXPECT_EQ(-EDOM, whole_try_scale(lowest, 1, 0, &out));
	for (double real = 0x1p63; real < INFINITY; real *= 1.5)
		EXPECT_EQ(-ERANGE, whole_try_from_double(real, &out));
	EXPECT_EQ(7, out.count);
	EXPECT_EQ(-ERANGE, vast_try_mul(vast_first(), vast_last(), &big));
	EXPECT_EQ(-ERANGE, vast_try_to_integer(vast_first(), &integer));
}

TEST(messages_give_real_values)
{
	EXPECT_RAISES("cents_from_double: -0.08 is not in -0.07 .. 1000000",
		      cents_from_double(-0.08));
	EXPECT_RAISES("eighths_add: 200 is not in -100 .. 100",
		      eighths_add(eighths_last(), eighths_last()));
	EXPECT_RAISES("q15_div: division by zero",
		      q15_div(q15_last(), q15_from_count(0)));
}

TEST_HARNESS_MAIN
