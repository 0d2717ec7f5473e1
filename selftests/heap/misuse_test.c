// SPDX-License-Identifier: GPL-2.0-only
/*
 * Misuse ends the program with its cause, and the checker sees damage.
 *
 * Runs on: host arm64
 */
#include "heaps.h"

#include "dying.h"
#include "heap/fat/fat.h"

/* In a fat heap: two that are cached, and one of no class. */
static const size_t sizes[] = { 40, 5000, 200 * KiB };

static struct mark_heap *heap;
static size_t size;
static char *before, *block, *after;

static void free_twice(void)
{
	mark_heap_free(heap, block);
	mark_heap_free(heap, block);
}

static void free_twice_after_merging(void)
{
	mark_heap_free(heap, before);
	mark_heap_free(heap, block);
	mark_heap_free(heap, after);
	empty_caches(heap);
	mark_heap_free_sized(heap, block, 40);
}

static void resize_after_free(void)
{
	mark_heap_free(heap, block);
	mark_heap_realloc(heap, block, size);
}

static void free_foreign(void)
{
	mark_heap_free(heap, malloc(size));
}

static void free_misaligned(void)
{
	mark_heap_free(heap, block + 8);
}

static void free_interior(void)
{
	mark_heap_free(heap, block + 16);
}

static void free_from_nested_heap(void)
{
	struct mark_heap *inner = mark_heap_create_in(
		mark_heap_alloc(heap, 64 * KiB), 64 * KiB, MARK_POOL_LOCAL);

	mark_heap_free(heap, mark_heap_alloc(inner, 40));
}

static void overrun(void)
{
	char *first = before < block ? before : block;

	first[mark_heap_usable_size(heap, first) + 3] = 'x';
}

static void free_after_overrun(void)
{
	overrun();
	mark_heap_free(heap, before < block ? block : before);
}

static size_t smashed_byte;

static void write_after_free(void)
{
	mark_heap_free(heap, block);
	block[smashed_byte] ^= 0x10;
}

static void allocate_after_write(void)
{
	write_after_free();
	mark_heap_alloc(heap, size);
}

/* Three neighbours, and one more that keeps them from the top. */
static void prepare(struct mark_heap *in, size_t bytes)
{
	heap = in;
	size = bytes;
	warm_up(heap);
	before = memset(mark_heap_alloc(heap, size), 'a', size);
	block = memset(mark_heap_alloc(heap, size), 'b', size);
	after = memset(mark_heap_alloc(heap, size), 'c', size);
	mark_heap_alloc(heap, size);
}

#define ASSERT_ABORTS(misuse, words)                                       \
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {                   \
		prepare(mark_heap_create("test", 2 * MiB, variant->flags), \
			sizes[i]);                                         \
		ASSERT_TRUE(aborts_with(misuse, words))                    \
		TH_LOG("%zu bytes", size);                                 \
		mark_pool_destroy(heap);                                   \
	}

TEST_F(heap, second_free_is_named)
{
	ASSERT_ABORTS(free_twice, "double free");
	ASSERT_ABORTS(free_twice_after_merging, "double free");
	ASSERT_ABORTS(resize_after_free, "double free");
}

TEST_F(heap, wrong_pointer_is_named)
{
	ASSERT_ABORTS(free_foreign, "not from this heap");
	ASSERT_ABORTS(free_misaligned, "misaligned");
	ASSERT_ABORTS(free_interior, "not the start of a block");
	ASSERT_ABORTS(free_from_nested_heap, "not the start of a block");
}

static void allocate_after_overrun(void)
{
	mark_heap_free(heap, before < block ? block : before);
	overrun();
	mark_heap_alloc(heap, size);
}

/* A fat heap has no headers: it keeps nothing of its own in a held block. */
TEST_F(heap, overrun_is_named)
{
	if (!IS_FAT)
		ASSERT_ABORTS(free_after_overrun, "past its end");
	prepare(self->heap, 40);
	ASSERT_TRUE(aborts_with(allocate_after_overrun, "past its end"));
}

static void free_slack(void)
{
	mark_heap_free(heap, block + 16 * KiB / size * size);
}

/* Such an address is a multiple of the size from the slab's start. */
TEST(slack_at_the_end_of_a_slab_is_no_block)
{
	heap = mark_heap_create("test", 8 * MiB,
				MARK_HEAP_FAT | MARK_POOL_LOCAL);
	size = 80;
	block = mark_heap_alloc(heap, size);
	ASSERT_TRUE(aborts_with(free_slack, "not the start of a block"));
}

TEST(copy_of_a_stale_mark_is_not_taken_for_a_second_free)
{
	char stale[16];

	prepare(mark_heap_create("test", 2 * MiB, MARK_HEAP_FAT), 40);
	mark_heap_free(heap, block);
	memcpy(stale, block, sizeof(stale));
	ASSERT_EQ(block, mark_heap_alloc(heap, size));
	memcpy(block, stale, sizeof(stale));
	ASSERT_EQ(48, mark_heap_usable_size(heap, block));
	mark_heap_free(heap, block);
	ASSERT_SOUND(heap);
}

static void *free_block(void *unused)
{
	warm_up(heap);
	mark_heap_free(heap, block);
	return unused;
}

static void free_on_two_threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, free_block, NULL);
	pthread_join(thread, NULL);
	mark_heap_free(heap, block);
}

TEST(second_free_is_found_in_the_cache_of_another_thread)
{
	prepare(mark_heap_create("test", 2 * MiB, MARK_HEAP_FAT), 40);
	ASSERT_TRUE(aborts_with(free_on_two_threads, "double free"));
}

static void free_twice_after_wiping(void)
{
	mark_heap_free(heap, block);
	empty_caches(heap);
	memset(block, 0, 16);
	mark_heap_free(heap, block);
	empty_caches(heap);
}

TEST(slab_finds_a_second_free_whose_mark_was_wiped)
{
	prepare(mark_heap_create("test", 2 * MiB, MARK_HEAP_FAT), 40);
	ASSERT_TRUE(aborts_with(free_twice_after_wiping, "double free"));
}

TEST_F(heap, every_byte_of_a_link_is_checked)
{
	/* Nor does it in a free block of no class. */
	for (size_t i = 0; i < ARRAY_SIZE(sizes) - !!IS_FAT; i++) {
		prepare(self->heap, sizes[i]);
		for (smashed_byte = 0; smashed_byte < (IS_FAT ? 16 : 8);
		     smashed_byte++)
			ASSERT_TRUE(aborts_with(allocate_after_write,
						"heap \"test\" is damaged"));
	}
}

TEST_F(heap, checker_sees_a_smashed_list)
{
	prepare(self->heap, 40);
	write_after_free();
	ASSERT_EQ(-EUCLEAN, mark_pool_check(heap));
	ASSERT_NE(NULL, strstr(mark_last_error(), "free list"));
}

TEST_F(heap, checker_sees_a_smashed_record)
{
	prepare(self->heap, 40);
	ASSERT_SOUND(heap);
	if (IS_FAT)
		*free_word((struct fat *)heap,
			   offset_of((struct fat *)heap, block) / SEGMENT) =
			ALL_BITS;
	else
		memset(block - 8, 0xff, 8);
	ASSERT_EQ(-EUCLEAN, mark_pool_check(heap));
}

TEST_HARNESS_MAIN
