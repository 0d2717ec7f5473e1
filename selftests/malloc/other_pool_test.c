// SPDX-License-Identifier: GPL-2.0-only
/*
 * malloc on a default pool that is no heap, and that itself calls malloc.
 *
 * Runs on: host arm64
 */
#include "common.h"

#include "dying.h"

/* Not static: libc declares that malloc() never calls back into this file. */
size_t outstanding;

static void *counting_alloc(struct mark_pool *pool __attribute__((unused)),
			    size_t bytes, size_t align)
{
	void *block = memalign(align, bytes);

	if (block)
		outstanding += bytes;
	return block ? memset(block, 0xa5, bytes) : NULL;
}

static void counting_free(struct mark_pool *pool __attribute__((unused)),
			  void *block, size_t bytes)
{
	outstanding -= bytes;
	free(block);
}

static const struct mark_pool_ops ops = { .alloc = counting_alloc,
					  .free = counting_free };
static struct mark_pool counting = { .ops = &ops };

MARK_CONFIG(.default_pool = &counting);

TEST(sizes_alignment_and_contents_are_kept)
{
	size_t before = outstanding;
	char *block = strdup("text");
	char *aligned = memalign(4096, 10);
	long *zeroed = calloc(1, sizeof(*zeroed));

	block = realloc(block, 100000);
	ASSERT_STREQ("text", block);
	ASSERT_EQ(100000, malloc_usable_size(block));
	ASSERT_GT(outstanding, before + 100000);
	ASSERT_EQ(0, (uintptr_t)aligned % 4096);
	ASSERT_EQ(0, *zeroed);
	for (size_t huge = SIZE_MAX; huge >= SIZE_MAX - 4096; huge--)
		ASSERT_TRUE(!realloc(block, huge) && errno == ENOMEM);
	free(block);
	free(aligned);
	free(zeroed);
	ASSERT_EQ(before, outstanding);
}

static void free_foreign(void)
{
	static long foreign[8] __attribute__((aligned(16)));

	free(&foreign[4]);
}

TEST(foreign_pointer_is_named)
{
	ASSERT_TRUE(aborts_with(free_foreign, "is not from malloc"));
}

TEST_HARNESS_MAIN
