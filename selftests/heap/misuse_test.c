// SPDX-License-Identifier: GPL-2.0-only
/*
 * Misuse ends the program with its cause, and the checker sees damage.
 *
 * Runs on: host arm64
 */
#include "heaps.h"

#include "dying.h"

/* In a fat heap: from a page, cached whole, and of no class. */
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
	stats_of(heap);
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
	stats_of(heap);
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

TEST_F(heap, overrun_is_named)
{
	ASSERT_ABORTS(free_after_overrun, "past its end");
}

static void allocate_after_overrun(void)
{
	block[mark_heap_usable_size(heap, block) + smashed_byte] ^= 0x10;
	mark_heap_alloc(heap, 40);
}

TEST(overrun_into_the_uncut_part_of_a_page_is_found)
{
	heap = mark_heap_create("test", 8 * MiB,
				MARK_HEAP_FAT | MARK_POOL_LOCAL);
	for (int i = 0; i < 1000; i++)
		block = mark_heap_alloc(heap, 40);
	for (smashed_byte = 0; smashed_byte < 4; smashed_byte++)
		ASSERT_TRUE(
			aborts_with(allocate_after_overrun, "past its end"));
}

TEST_F(heap, every_byte_of_a_link_is_checked)
{
	for (smashed_byte = 0; smashed_byte < 8; smashed_byte++)
		ASSERT_ABORTS(allocate_after_write, "heap \"test\" is damaged");
}

TEST_F(heap, checker_sees_a_smashed_list)
{
	prepare(self->heap, 40);
	write_after_free();
	ASSERT_EQ(-EUCLEAN, mark_pool_check(heap));
	ASSERT_NE(NULL, strstr(mark_last_error(), "free list"));
}

TEST_F(heap, checker_sees_a_smashed_header)
{
	prepare(self->heap, 40);
	ASSERT_SOUND(heap);
	memset(block - 8, 0xff, 8);
	ASSERT_EQ(-EUCLEAN, mark_pool_check(heap));
}

TEST_HARNESS_MAIN
