// SPDX-License-Identifier: GPL-2.0-only
/* Messages and results are formatted as libc would. Runs on: host asan arm64 */
#include <limits.h>
#include <wchar.h>

#include "core/error.h"
#include "kselftest_harness.h"
#include "seeded.h"

#define ROOM_MAX 96

/* In a buffer of every size, with nothing written past it. */
static MARK_PRINTF(1, 2) bool agrees(const char *fmt, ...)
{
	for (size_t room = 0; room < ROOM_MAX; room++) {
		char ours[ROOM_MAX], theirs[ROOM_MAX];
		va_list args, copy;
		bool same;

		memset(ours, '#', ROOM_MAX);
		memset(theirs, '#', ROOM_MAX);
		va_start(args, fmt);
		va_copy(copy, args);
		same = mark_format(ours, room, fmt, args) ==
		       vsnprintf(theirs, room, fmt, copy);
		va_end(copy);
		va_end(args);
		if (!same || memcmp(ours, theirs, ROOM_MAX))
			return false;
	}
	return true;
}

TEST(extreme_integers)
{
	EXPECT_TRUE(agrees("%d %d %d %d", 0, -1, INT_MIN, INT_MAX));
	EXPECT_TRUE(agrees("%ld %ld %zd", LONG_MIN, LONG_MAX, (ssize_t)-1));
	EXPECT_TRUE(agrees("%u %lu %zu", UINT_MAX, ULONG_MAX, SIZE_MAX));
}

TEST(random_integers)
{
	uint64_t seed = 1;

	for (uint64_t i = seeded_rounds(500, 100000); i; i--) {
		long value = (long)seeded_next(&seed) >>
			     seeded_below(&seed, 64);

		ASSERT_TRUE(agrees("%d,%u,%ld,%zu", (int)value,
				   (unsigned int)value, value, (size_t)value));
	}
}

TEST(strings)
{
	const char *volatile none = NULL;

	EXPECT_TRUE(agrees("plain"));
	EXPECT_TRUE(agrees("%s", ""));
	EXPECT_TRUE(agrees("<%s>%s", "100%d", "\xc3\xa9"));
	EXPECT_TRUE(agrees("%d %s", 1, none));
}

TEST(other_conversions_after_plain_ones)
{
	EXPECT_TRUE(agrees("%d%% of %s", 5, "all"));
	EXPECT_TRUE(agrees("%s %5d %-3u %.2s", "a", 1, 2U, "bcd"));
	EXPECT_TRUE(agrees("%d %f %lld %hd %x", 1, 2.5, 3LL, (short)4, 255));
	EXPECT_TRUE(agrees("%d %ls %c", 1, L"wide", 'c'));
	EXPECT_TRUE(agrees("%2$s %1$d", 1, "two"));
}

TEST_HARNESS_MAIN
