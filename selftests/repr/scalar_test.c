// SPDX-License-Identifier: GPL-2.0-only
/*
 * Enumerations and ranges, at their edges.
 * Runs on: host asan arm64
 */
#include "raises.h"

#define COLORS(X) X(RED, 1) X(GREEN, 4) X(BLUE, 16)
MARK_ENUM(color, COLORS);

#define EXTREMES(X) X(LOWEST, INT_MIN) X(on, 0) X(ON, 1) X(HIGHEST, INT_MAX)
MARK_ENUM(extreme, EXTREMES);

MARK_RANGE(unbiased, 100, 101);
MARK_RANGE(negative, -128, -1);
MARK_RANGE(written_as_reals, -1e3, -1e1);
MARK_RANGE(nothing, 0, 0);
MARK_RANGE(any_signed, INT64_MIN, INT64_MAX);
MARK_RANGE(any_unsigned, 0, UINT64_MAX);
MARK_SIZED_RANGE(padded, 0, 9, 12);

TEST(enumeration_attributes_are_constants)
{
	static const char initials[color_count] = { [color_pos_GREEN] = 'g' };
	static char image[color_width + 1];

	EXPECT_EQ(3, sizeof(initials));
	EXPECT_EQ('g', initials[color_pos(GREEN)]);
	EXPECT_EQ(sizeof("GREEN"), sizeof(image));
	EXPECT_EQ(RED, color_first);
	EXPECT_EQ(BLUE, color_last);
	EXPECT_EQ(5, color_size);
	EXPECT_EQ(32, extreme_size);
}

TEST(enumeration_steps_stop_at_the_ends)
{
	enum color color = GREEN;

	EXPECT_EQ(BLUE, color_succ(GREEN));
	EXPECT_EQ(LOWEST, extreme_pred(on));
	EXPECT_EQ(HIGHEST, extreme_from_pos(3));
	EXPECT_EQ(-ERANGE, color_try_succ(BLUE, &color));
	EXPECT_EQ(-ERANGE, color_try_from_pos(-1, &color));
	EXPECT_EQ(GREEN, color);
	EXPECT_RAISES("color_pred: RED is the first", color_pred(RED));
	EXPECT_RAISES("extreme_succ: HIGHEST is the last",
		      extreme_succ(HIGHEST));
	EXPECT_RAISES("color_from_pos: 3 is not in 0 .. 2", color_from_pos(3));
}

TEST(holes_in_an_enumeration_are_invalid)
{
	for (int n = -20; n < 20; n++)
		EXPECT_EQ(n == 1 || n == 4 || n == 16, color_valid(n));
	EXPECT_FALSE(color_valid(0x100000001));
	EXPECT_RAISES("color_from: 2 is no value of color", color_from(2));
	EXPECT_RAISES("color_pos: 2 is no value of color", color_pos(2));
	EXPECT_RAISES("color_image: 0 is no value of color", color_image(0));
	EXPECT_RAISES("color_succ: 5 is no value of color", color_succ(5));
}

TEST(parse_ignores_case_and_outer_blanks)
{
	static const char *const wrong[] = { "",     " ",     "RE", "REDS",
					     "R ED", "RED x", "1",  NULL };
	enum color color;

	EXPECT_EQ(GREEN, color_parse(" \tgReen\r\n"));
	EXPECT_EQ(on, extreme_parse(extreme_image(on)));
	EXPECT_EQ(ON, extreme_parse(extreme_image(ON)));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(-EINVAL, color_try_parse(wrong[i], &color));
	EXPECT_RAISES("color_parse: \"%s\" is no color", color_parse("%s"));
}

TEST(size_has_no_bias_and_no_idle_sign_bit)
{
	EXPECT_EQ(7, unbiased_size);
	EXPECT_EQ(8, negative_size);
	EXPECT_EQ(11, written_as_reals_size);
	EXPECT_EQ(0, nothing_size);
	EXPECT_EQ(64, any_signed_size);
	EXPECT_EQ(64, any_unsigned_size);
	EXPECT_EQ(12, padded_size);
}

TEST(range_is_checked_before_any_conversion)
{
	unbiased_t value = 0;

	EXPECT_EQ(-ERANGE, unbiased_try_from(0x100000064, &value));
	EXPECT_EQ(0, value);
	EXPECT_FALSE(negative_valid(UINT64_MAX));
	EXPECT_FALSE(any_signed_valid(UINT64_MAX));
	EXPECT_EQ(UINT64_MAX, any_unsigned_from(UINT64_MAX));
	EXPECT_EQ(INT64_MIN, any_signed_from(INT64_MIN));
	EXPECT_RAISES(
		"any_unsigned_from: -1 is not in 0 .. 18446744073709551615",
		any_unsigned_from(-1));
}

TEST_HARNESS_MAIN
