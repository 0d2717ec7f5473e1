// SPDX-License-Identifier: GPL-2.0-only
/*
 * Arenas, on whichever back end is there.
 *
 * Runs on: host asan arm64 6.12
 */
#include <kselftest_harness.h>

#include "pool/annotate.h"
#include "seeded.h"
#include "stats.h"

#define SIZE (256 << 10)
#define REDZONE (mark_annotating() ? MARK_REDZONE : 0)

static char buffer[SIZE + 1];

FIXTURE(arena)
{
	struct mark_arena *arena;
};

FIXTURE_VARIANT(arena)
{
	unsigned int flags;
	bool in_buffer;
};

FIXTURE_VARIANT_ADD(arena, shared){};
FIXTURE_VARIANT_ADD(arena, local){ .flags = MARK_POOL_LOCAL };
FIXTURE_VARIANT_ADD(arena, in_buffer){ .in_buffer = true };

static struct mark_arena *create(const FIXTURE_VARIANT(arena) * variant)
{
	if (variant->in_buffer)
		return mark_arena_create_in(buffer + 1, SIZE, variant->flags);
	return mark_arena_create("init", SIZE, variant->flags);
}

FIXTURE_SETUP(arena)
{
	self->arena = create(variant);
	ASSERT_NE(NULL, self->arena);
}

FIXTURE_TEARDOWN(arena)
{
	EXPECT_EQ(0, mark_pool_check(self->arena));
	EXPECT_EQ(0, mark_pool_destroy(self->arena));
}

/* The model is the lowest block so far, and the lowest address allowed. */
TEST_F(arena, follows_its_model)
{
	uint64_t seed = 2, rounds = seeded_rounds(20000, 1000000);

	while (rounds) {
		uintptr_t top = self->arena->top;
		uintptr_t floor = top - stats_of(self->arena).free;
		uint64_t failures = 0;

		for (; rounds && failures < 50; rounds--) {
			size_t bytes = seeded_size(&seed, 10);
			size_t align = (size_t)1 << seeded_below(&seed, 9);
			uintptr_t next = (top - (bytes + REDZONE ?: 1)) &
					 -align;
			char *block = mark_try_alloc_aligned(self->arena, bytes,
							     align);

			ASSERT_EQ(next >= floor ? next : 0, (uintptr_t)block);
			top = block ? next : top;
			failures += !block;
			if (block)
				memset(block, 0xff, bytes);
			ASSERT_EQ(0, mark_pool_check(self->arena));
			ASSERT_EQ(top - floor, stats_of(self->arena).free);
		}
		ASSERT_EQ(failures, stats_of(self->arena).failures);
		mark_pool_destroy(self->arena);
		self->arena = create(variant);
	}
}

TEST_F(arena, refuses_sizes_that_wrap)
{
	ASSERT_NE(NULL, mark_try_alloc_aligned(self->arena, 1, 1));
	for (size_t k = 0; k <= 4096; k++) {
		errno = 0;
		ASSERT_EQ(NULL, mark_try_alloc(self->arena, SIZE_MAX - k));
		ASSERT_EQ(ENOMEM, errno);
	}
	EXPECT_EQ(NULL, mark_try_alloc_aligned(self->arena, 1, 1UL << 63));
	EXPECT_NE(NULL, mark_try_alloc(self->arena, 100));
}

TEST_F(arena, refuses_a_wrong_alignment)
{
	EXPECT_EQ(NULL, mark_try_alloc_aligned(self->arena, 8, 0));
	EXPECT_EQ(NULL, mark_try_alloc_aligned(self->arena, 8, 24));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(0, stats_of(self->arena).used);
}

TEST_F(arena, hands_out_its_largest_free_block)
{
	size_t largest;

	mark_alloc_aligned(self->arena, 7, 1);
	largest = stats_of(self->arena).largest_free - REDZONE;
	EXPECT_EQ(NULL, mark_try_alloc(self->arena, largest + 1));
	EXPECT_NE(NULL, mark_try_alloc(self->arena, largest));
	EXPECT_EQ(0, stats_of(self->arena).free);
}

TEST_F(arena, a_free_does_nothing)
{
	long *number = mark_new(self->arena, long);

	*number = 42;
	mark_delete(self->arena, number);
	mark_free(mark_as_pool(self->arena), number);
	EXPECT_NE(number, mark_new(self->arena, long));
	EXPECT_EQ(42, *number);
}

TEST_F(arena, sealed_keeps_its_blocks_and_raises)
{
	char *text = strcpy(mark_alloc(self->arena, 16), "kept");
	size_t used = stats_of(self->arena).used;
	volatile int line = 0;

	ASSERT_EQ(0, mark_pool_seal(self->arena, MARK_SEAL_ALLOC));
	ASSERT_EQ(0, mark_pool_seal(self->arena, MARK_SEAL_ALLOC));
	EXPECT_EQ(NULL, mark_try_alloc(self->arena, 0));
	MARK_TRY {
		line = __LINE__ + 1;
		mark_alloc(self->arena, 1);
		line = 0;
	}
	MARK_CATCH(mark_storage_error, e) {
		EXPECT_EQ(line, e->line);
		EXPECT_NE(NULL, strstr(e->message, "allocations are complete"));
	}
	MARK_END;
	EXPECT_NE(0, line);
	EXPECT_STREQ("kept!", strcat(text, "!"));
	EXPECT_EQ(used, stats_of(self->arena).used);
	EXPECT_EQ(0, stats_of(self->arena).largest_free);
	EXPECT_EQ(MARK_SEAL_ALLOC, stats_of(self->arena).seals);
}

TEST(bad_requests_name_their_cause)
{
	EXPECT_EQ(NULL, mark_arena_create("a", 0, 0));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(NULL, mark_arena_create("a", SIZE, MARK_HEAP_FAT));
	EXPECT_EQ(EINVAL, errno);
	for (size_t k = 0; k < 3 * 4096; k += 1000) {
		EXPECT_EQ(NULL, mark_arena_create("a", SIZE_MAX - k, 0));
		EXPECT_EQ(ENOMEM, errno);
	}
	EXPECT_NE(NULL, strstr(mark_last_error(), "leaves"));
	EXPECT_EQ(NULL, mark_arena_create_in(NULL, SIZE, 0));
	EXPECT_EQ(NULL, mark_arena_create_in(buffer, SIZE, MARK_POOL_PINNED));
	EXPECT_EQ(NULL, mark_arena_create_in(buffer, 64, 0));
	EXPECT_NE(NULL, strstr(mark_last_error(), "too small"));
	EXPECT_NE(NULL, mark_arena_create_in(buffer + 1, 256, 0));
}

TEST(a_seal_that_cannot_be_had_changes_nothing)
{
	struct mark_arena *arena = mark_arena_create_in(buffer, SIZE, 0);

	EXPECT_EQ(-EINVAL, mark_pool_seal(arena, 0));
	EXPECT_EQ(-EINVAL, mark_pool_seal(arena, MARK_SEAL_REUSE));
	EXPECT_EQ(-EOPNOTSUPP, mark_pool_seal(arena, MARK_SEAL_WRITE));
	EXPECT_EQ(0, stats_of(arena).seals);
	EXPECT_NE(NULL, mark_try_alloc(arena, 1));
}

TEST(the_checker_sees_a_damaged_header)
{
	struct mark_arena *arena = mark_arena_create_in(buffer, SIZE, 0);

	arena->top += 16;
	EXPECT_EQ(-EUCLEAN, mark_pool_check(arena));
}

TEST_HARNESS_MAIN
