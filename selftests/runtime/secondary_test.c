// SPDX-License-Identifier: GPL-2.0-only
/* The secondary stack. Runs on: host asan tsan arm64 */
#include <sys/mman.h>
#include <wchar.h>

#include "kselftest_harness.h"
#include "seeded.h"
#include "support.h"

static size_t used(void)
{
	return mark_ss_mark().used;
}

static NOINLINE char *name(int id)
{
	return mark_ss_printf("axis-%d", id);
}

static void take(void *bytes)
{
	mark_ss_alloc((size_t)bytes);
}

TEST(results_last_until_the_scope_ends)
{
	{
		MARK_SS_SCOPE;
		const char *first = name(1), *second = name(22);

		EXPECT_STREQ("axis-1", first);
		EXPECT_STREQ("axis-22", second);
		EXPECT_EQ(32, used());
	}
	EXPECT_EQ(0, used());
	EXPECT_EQ(32, mark_ss_peak());
}

TEST(strings_of_every_length_are_whole)
{
	/* Each length comes once past the peak and once below it. */
	for (int i = 0; i < 400; i++) {
		MARK_SS_SCOPE;
		int length = i / 2;
		const char *text = mark_ss_printf("%*s", length, "");

		ASSERT_NE(NULL, mark_ss_alloc(0));
		ASSERT_EQ(length, strspn(text, " "));
		ASSERT_EQ('\0', text[length]);
		ASSERT_EQ((length + 16) / 16 * 16, used());
	}
}

static void print_unprintable(void *unused)
{
	mark_ss_printf("%ls", L"\xd800");
}

TEST(failed_format_raises)
{
	EXPECT_EQ(&mark_constraint_error,
		  outcome(print_unprintable, NULL).exception);
	EXPECT_EQ(0, used());
}

TEST(million_scoped_requests_peak_at_one)
{
	ASSERT_EQ(0, mark_ss_init(NULL, 64 << 10));
	for (int i = 0; i < 1000000; i++) {
		MARK_SS_SCOPE;

		((char *)mark_ss_alloc(4096))[4095] = 1;
	}
	EXPECT_EQ(4096, mark_ss_peak());
}

static void take_some_then(void *bytes)
{
	mark_ss_alloc(1000);
	take(bytes);
}

TEST(impossible_size_raises_and_the_catch_restores_the_level)
{
	const size_t sizes[] = { 64 << 10, 8 << 20, PTRDIFF_MAX, SIZE_MAX - 15,
				 SIZE_MAX };

	ASSERT_EQ(0, mark_ss_init(NULL, 64 << 10));
	mark_ss_alloc(100);
	for (int i = 0; i < 5; i++) {
		struct mark_occurrence e =
			outcome(take_some_then, (void *)sizes[i]);

		EXPECT_EQ(&mark_storage_error, e.exception);
		EXPECT_STREQ(__FILE__, e.file);
		EXPECT_NE(NULL, strstr(e.message, "1120 of 65536 in use"));
		EXPECT_EQ(112, used());
		EXPECT_EQ(NULL, mark_ss_try_alloc(sizes[i]));
		EXPECT_EQ(ENOMEM, errno);
	}
	EXPECT_EQ(1120, mark_ss_peak());
}

static void release_out_of_order(void *unused)
{
	struct mark_ss_level first = mark_ss_mark(), second;

	mark_ss_alloc(1);
	second = mark_ss_mark();
	mark_ss_release(first);
	mark_ss_release(second);
}

TEST(release_out_of_order_raises)
{
	EXPECT_EQ(&mark_program_error,
		  outcome(release_out_of_order, NULL).exception);
}

static void defer_a_result(void *unused)
{
	MARK_DEFER(note, name(5));

	mark_raise(mark_constraint_error, "%s", name(6));
}

TEST(deferred_calls_and_messages_may_use_results)
{
	struct mark_occurrence e = outcome(defer_a_result, NULL);

	EXPECT_STREQ("axis-5", trace);
	EXPECT_STREQ("axis-6", e.message);
}

TEST(buffer_is_used_to_its_last_block)
{
	static char buffer[128] __attribute__((aligned(16)));

	EXPECT_EQ(-EINVAL, mark_ss_init(buffer + 1, 30));
	ASSERT_EQ(0, mark_ss_init(buffer + 1, 126));
	EXPECT_EQ((void *)(buffer + 16), mark_ss_try_alloc(96));
	EXPECT_EQ(NULL, mark_ss_try_alloc(1));
	EXPECT_EQ(-EBUSY, mark_ss_init(NULL, 4096));
}

TEST(impossible_stack_is_refused_and_the_default_still_works)
{
	EXPECT_EQ(-EINVAL, mark_ss_init(NULL, 0));
	EXPECT_EQ(-EINVAL, mark_ss_init(NULL, SIZE_MAX));
	EXPECT_EQ(-ENOMEM, mark_ss_init(NULL, (size_t)1 << 60));
	EXPECT_STREQ("axis-1", name(1));
}

TEST(default_is_a_tenth_of_the_stack)
{
	setenv("MARK_STACK", "2560K", 1);
	memset(mark_ss_alloc(100 << 10), 1, 100 << 10);
	memset(mark_ss_alloc(156 << 10), 1, 156 << 10);
	EXPECT_EQ(NULL, mark_ss_try_alloc(1));
}

TEST(environment_sets_the_size)
{
	setenv("MARK_SECONDARY_STACK", "4 KiB", 1);
	EXPECT_NE(NULL, mark_ss_try_alloc(4096));
	EXPECT_EQ(NULL, mark_ss_try_alloc(1));
}

static void *use_and_end(void *unused)
{
	return used() ? NULL : name(1);
}

TEST(plain_thread_has_its_own_and_gives_it_back)
{
	unsigned char resident;
	pthread_t thread;
	void *result;

	name(0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, use_and_end, NULL));
	pthread_join(thread, &result);
	ASSERT_NE(NULL, result);
	EXPECT_EQ(-1, mincore(result, 1, &resident));
	EXPECT_EQ(ENOMEM, errno);
}

#define DEPTH 64
#define SIZE (200 << 10)

TEST(random_use_agrees_with_a_model)
{
	struct {
		struct mark_ss_level level;
		unsigned char *block;
		size_t bytes;
	} live[DEPTH];
	size_t depth = 0, total = 0, peak = 0;
	uint64_t seed = 1;

	setenv("MARK_SECONDARY_STACK", "200K", 1);
	for (uint64_t i = seeded_rounds(20000, 2000000); i; i--) {
		size_t bytes = 1 + seeded_size(&seed, 16);

		if (depth == DEPTH || (depth && !seeded_below(&seed, 3))) {
			depth--;
			ASSERT_EQ(depth, live[depth].block[0]);
			ASSERT_EQ(depth,
				  live[depth].block[live[depth].bytes - 1]);
			mark_ss_release(live[depth].level);
			total -= mark_align_up(live[depth].bytes, 16);
			continue;
		}
		live[depth].level = mark_ss_mark();
		live[depth].block = mark_ss_try_alloc(bytes);
		live[depth].bytes = bytes;
		ASSERT_EQ(total + bytes <= SIZE, !!live[depth].block);
		if (!live[depth].block)
			continue;
		ASSERT_EQ(0, (uintptr_t)live[depth].block % 16);
		memset(live[depth].block, depth, bytes);
		total += mark_align_up(bytes, 16);
		peak = total > peak ? total : peak;
		depth++;
	}
	EXPECT_EQ(peak, mark_ss_peak());
}

TEST_HARNESS_MAIN
