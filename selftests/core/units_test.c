// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sizes, times and choices, as people type them.
 *
 * Runs on: host asan arm64
 */
#include <kselftest_harness.h>
#include <mark/units.h>

#include "seeded.h"

#define M (1ULL << 20)

struct good {
	const char *text;
	uint64_t value;
};

struct bad {
	const char *text;
	const char *cause;
};

TEST(sizes_however_spelt)
{
	static const struct good cases[] = {
		{ "0", 0 },
		{ "010", 10 },
		{ "0x1B", 27 },
		{ "0X10M", 16 * M },
		{ "64M", 64 * M },
		{ "64 MiB", 64 * M },
		{ "64mb", 64 * M },
		{ "64Mi", 64 * M },
		{ " +64 megabytes\r\n", 64 * M },
		{ "1.5G", 1536 * M },
		{ ".5k", 512 },
		{ "0.1K", 103 },
		{ "2.0", 2 },
		{ "12 bytes", 12 },
		{ "1.00000000000000000000000000000 T", M * M },
		{ "18446744073709551615", UINT64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t bytes = 1;

		EXPECT_EQ(0, mark_parse_size(cases[i].text, &bytes));
		EXPECT_EQ(cases[i].value, bytes);
	}
}

TEST(bad_sizes_name_the_cause)
{
	static const struct bad cases[] = {
		{ "", "no number" },
		{ "M", "no number" },
		{ "0x", "no number" },
		{ "-1", "negative" },
		{ "1,5G", "comma" },
		{ "1.5", "fraction" },
		{ "1.2.3M", "units" },
		{ "1e6", "units" },
		{ "64 M B", "units" },
		{ "18446744073709551616", "too large" },
		{ "16777216T", "too large" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t bytes = 7;

		EXPECT_EQ(-EINVAL, mark_parse_size(cases[i].text, &bytes));
		EXPECT_EQ(7, bytes);
		EXPECT_NE(NULL, strstr(mark_last_error(), cases[i].cause));
	}
}

TEST(times)
{
	static const struct good cases[] = {
		{ "0", 0 },
		{ "500ms", 500000000 },
		{ "2 S", 2000000000 },
		{ "0.25s", 250000000 },
		{ "10\u00b5s", 10000 },
		{ "1.5 min", 90000000000 },
	};
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(0, mark_parse_time(cases[i].text, &ns));
		EXPECT_EQ(cases[i].value, ns);
	}
	EXPECT_EQ(-EINVAL, mark_parse_time("2", &ns));
	EXPECT_NE(NULL, strstr(mark_last_error(), "needs a unit"));
	EXPECT_EQ(-EINVAL, mark_parse_time("2 weeks", &ns));
	EXPECT_EQ(-EINVAL, mark_parse_time("9999999h", &ns));
}

TEST(words)
{
	static const char *const words[] = { "fail", "report", "reuse", NULL };

	EXPECT_EQ(1, mark_parse_word(" Report\r", words));
	EXPECT_EQ(-EINVAL, mark_parse_word("re", words));
	EXPECT_STREQ("\"re\" is none of: fail, report, reuse",
		     mark_last_error());
}

TEST(formatted_sizes)
{
	static const struct good cases[] = {
		{ "0 B", 0 },
		{ "1023 B", 1023 },
		{ "1 KiB", 1024 },
		{ "1.1 KiB", 1025 },
		{ "1 MiB", M - 1 },
		{ "1.5 GiB", 1536 * M },
		{ "16777216 TiB", UINT64_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct mark_size_text size = mark_format_size(cases[i].value);

		EXPECT_STREQ(cases[i].text, size.text);
	}
}

TEST(a_formatted_size_reads_back_no_smaller)
{
	uint64_t seed = 1;

	for (int i = 0; i < 20000; i++) {
		size_t bytes = seeded_size(&seed, 62), read;

		ASSERT_EQ(0,
			  mark_parse_size(mark_format_size(bytes).text, &read));
		ASSERT_GE(read, bytes);
		ASSERT_LE(read, bytes + bytes / 10 + 1);
	}
}

TEST_HARNESS_MAIN
