// SPDX-License-Identifier: GPL-2.0-only
/*
 * alloca and setjmp for unchanged source: this is built with the compat headers
 * and -finstrument-functions. Runs on: host asan arm64
 */
#include <alloca.h>
#include <setjmp.h>
#include <sys/time.h>

#include "kselftest_harness.h"
#include "seeded.h"
#include "support.h"

#define UNINSTRUMENTED NOINLINE __attribute__((no_instrument_function))
#define USED mark_state.alloca_used

static NOINLINE void take(size_t bytes)
{
	memset(alloca(bytes), 0xee, bytes);
}

static inline __attribute__((always_inline)) void take_inlined(size_t bytes)
{
	memset(alloca(bytes), 0xee, bytes);
}

TEST(blocks_last_until_their_function_returns)
{
	const char *kept[3];
	size_t before;

	for (int i = 0; i < 3; i++)
		kept[i] = strdupa(i ? "later" : "first");
	before = USED;
	EXPECT_LT(0, before);
	for (int i = 0; i < 100000; i++) {
		take(i % 1000 ? 1 : 4096);
		take_inlined(100);
	}
	EXPECT_EQ(before, USED);
	EXPECT_STREQ("first", kept[0]);
	EXPECT_STREQ("later", kept[2]);
}

static UNINSTRUMENTED char *take_for_caller(void)
{
	return strcpy(alloca(8), "callers");
}

static NOINLINE void call_uninstrumented(void)
{
	char *block = take_for_caller();

	take(64);
	note(block);
}

TEST(uninstrumented_function_takes_for_its_caller)
{
	call_uninstrumented();
	EXPECT_STREQ("callers", trace);
	EXPECT_EQ(0, USED);
}

static NOINLINE void frame_inside_a_call(bool owner_first)
{
	char *before = owner_first ? strdupa("a") : "a";

	for (int i = 0; i < 3; i++) {
		MARK_FRAME;

		memset(mark_alloca(64), 0xee, 64);
	}
	note(before);
	note(strdupa("b"));
}

TEST(frames_and_hooks_mix)
{
	char *mine = strdupa("c");
	size_t before = USED;

	frame_inside_a_call(false);
	frame_inside_a_call(true);
	EXPECT_EQ(before, USED);
	take(64);
	note(mine);
	EXPECT_STREQ("ababc", trace);
}

static void take_size(void *bytes)
{
	take(16);
	memset(alloca(16), 0, 16);
	take((size_t)bytes);
}

TEST(impossible_size_raises_and_the_catch_frees)
{
	ASSERT_EQ(0, mark_alloca_init(NULL, 64 << 10));
	take((64 << 10) - MARK_OWNER_BYTES);
	for (size_t bytes = SIZE_MAX - 64; bytes; bytes++)
		ASSERT_EQ(&mark_storage_error,
			  outcome(take_size, (void *)bytes).exception);
	EXPECT_EQ(&mark_storage_error,
		  outcome(take_size, (void *)(8 << 20)).exception);
	take(1);
	EXPECT_EQ(0, USED);
}

static sigjmp_buf place;

static NOINLINE void descend_and_jump(int depth, sigjmp_buf to)
{
	memset(alloca(512), 0xee, 512);
	mark_ss_alloc(1);
	if (depth > 1)
		descend_and_jump(depth - 1, to);
	else if (depth)
		siglongjmp(to, 7);
}

static NOINLINE int jump_often(void)
{
	const char *kept = strdupa("kept");
	volatile int landed = 0;

	while (landed < 20000) {
		if (setjmp(place) == 7)
			landed++;
		else
			descend_and_jump(5, place);
		if (sigsetjmp(place, landed % 100 == 1))
			landed++;
		else
			descend_and_jump(5, place);
	}
	take(64);
	return strcmp(kept, "kept");
}

TEST(jump_releases_what_it_skips)
{
	EXPECT_EQ(0, jump_often());
	EXPECT_EQ(0, USED);
	EXPECT_EQ(0, mark_ss_mark().used);
}

static NOINLINE void reuse_place_then_jump(sigjmp_buf copy)
{
	memset(alloca(64), 0, 64);
	if (!setjmp(place))
		descend_and_jump(2, copy);
}

TEST(copy_of_a_buffer_works_after_the_original_is_reused)
{
	static sigjmp_buf copy;

	if (!setjmp(place)) {
		memcpy(copy, place, sizeof(copy));
		reuse_place_then_jump(copy);
	}
	EXPECT_EQ(0, USED);
}

static NOINLINE void jump_out_of_a_try(void)
{
	MARK_TRY {
		MARK_DEFER(note, "deferred");

		longjmp(place, 1);
	}
	MARK_CATCH_ALL(e) {
		note("dead catch");
	}
	MARK_END;
}

static void jump_then_raise(void *unused)
{
	if (!setjmp(place))
		jump_out_of_a_try();
	mark_raise(mark_program_error, "after");
}

TEST(jump_drops_the_tries_that_it_skips)
{
	EXPECT_EQ(&mark_program_error,
		  outcome(jump_then_raise, NULL).exception);
	EXPECT_STREQ("", trace);
}

/* As in a library that was built without the compat headers. */
static UNINSTRUMENTED void catch_with_libc(void)
{
	if (!(_setjmp)(place))
		descend_and_jump(3, place);
}

static NOINLINE void keep_across_libc_jumps(void)
{
	char *first = strdupa("a"), *second;

	catch_with_libc();
	second = strdupa("b");
	catch_with_libc();
	take(4096);
	note(first);
	note(second);
}

TEST(jump_to_libcs_setjmp_frees_nothing_early)
{
	char *mine = strdupa("c");

	keep_across_libc_jumps();
	take(4096);
	note(mine);
	EXPECT_STREQ("abc", trace);
}

static volatile sig_atomic_t ticks, damaged;

/* A random tree of calls, each checking that its blocks outlast its callees. */
static NOINLINE void walk(uint64_t *seed, int depth)
{
	unsigned char *blocks[3];
	int count = seeded_below(seed, 4);

	for (int i = 0; i < count; i++) {
		blocks[i] = memset(alloca(1 + depth * 7), depth * 4 + i,
				   1 + depth * 7);
		if (depth)
			walk(seed, depth - 1);
	}
	if (!count && depth)
		walk(seed, depth - 1);
	for (int i = 0; i < count; i++)
		if (blocks[i][0] != depth * 4 + i ||
		    blocks[i][(size_t)depth * 7] != depth * 4 + i)
			damaged = 1;
}

static void on_tick(int signo)
{
	uint64_t seed = ticks++;

	walk(&seed, 1);
}

TEST(random_calls_keep_their_blocks_through_signals)
{
	struct itimerval often = { { 0, 200 }, { 0, 200 } }, never = { 0 };
	uint64_t seed = 1;

	ASSERT_EQ(0, mark_alloca_init(NULL, 64 << 10));
	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &often, NULL);
	while ((uint64_t)ticks < seeded_rounds(500, 20000))
		walk(&seed, 7);
	setitimer(ITIMER_REAL, &never, NULL);
	EXPECT_EQ(0, damaged);
	EXPECT_EQ(0, USED);
}

static void *use_in_thread(void *unused)
{
	uint64_t seed = 2;

	walk(&seed, 8);
	return USED || !mark_alloca_pool.peak ? NULL : "fine";
}

TEST(threads_need_no_set_up)
{
	pthread_t thread;
	void *result;

	ASSERT_EQ(0, pthread_create(&thread, NULL, use_in_thread, NULL));
	pthread_join(thread, &result);
	EXPECT_NE(NULL, result);
	EXPECT_EQ(0, damaged);
}

TEST_HARNESS_MAIN
