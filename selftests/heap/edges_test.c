// SPDX-License-Identifier: GPL-2.0-only
/*
 * Full heaps, impossible sizes, wrong arguments, and seals.
 *
 * Runs on: host asan arm64 6.12
 */
#include "heaps.h"

#include <sys/mman.h>

#include "pool/annotate.h"

#define GiB ((size_t)1 << 30)
#define MOST_BLOCKS (2 * MiB / 16)

static void *blocks[MOST_BLOCKS];
static size_t sizes[MOST_BLOCKS];

/* With odd sizes, until not even one byte can be had. */
static size_t fill(struct mark_heap *heap, unsigned int bits)
{
	uint64_t seed = bits;
	size_t count = 0;

	for (int refusals = 0; refusals < 2;) {
		sizes[count] = refusals ? 1 : seeded_size(&seed, bits) | 1;
		blocks[count] = mark_heap_alloc(heap, sizes[count]);
		refusals += !blocks[count];
		count += !!blocks[count];
	}
	return count;
}

TEST_F(heap, size_just_freed_can_be_had_again)
{
	size_t count = fill(self->heap, 15);

	for (size_t i = 0; i < count; i++) {
		mark_heap_free(self->heap, blocks[i]);
		blocks[i] = mark_heap_alloc(self->heap, sizes[i]);
		ASSERT_NE(NULL, blocks[i]) TH_LOG("%zu bytes", sizes[i]);
	}
	ASSERT_SOUND(self->heap);
}

TEST_F(heap, largest_free_is_exactly_what_can_be_had)
{
	size_t count = fill(self->heap, 13);

	for (size_t i = 0; i < count; i++) {
		size_t largest;
		void *block;

		mark_heap_free(self->heap, blocks[i * 7919 % count]);
		empty_caches(self->heap);
		largest = stats_of(self->heap).largest_free;
		/* A fat heap does not count a small hole across two segments. */
		if (!IS_FAT || largest >= 256 * KiB)
			ASSERT_EQ(NULL,
				  mark_heap_alloc(self->heap, largest + 1));
		block = mark_heap_alloc(self->heap, largest);
		ASSERT_NE(NULL, block) TH_LOG("%zu bytes", largest);
		mark_heap_free(self->heap, block);
	}
	ASSERT_GT(stats_of(self->heap).largest_free, MiB);
}

TEST(largest_free_of_a_fat_heap_counts_no_hole_that_holds_no_slab)
{
	struct mark_heap *heap =
		mark_heap_create("fat", 2 * MiB, MARK_HEAP_FAT);
	size_t count = fill(heap, 1);

	/* This frees 8 KiB, where the slab of a 4 KiB block has 16. */
	for (size_t i = 0; i < 512; i++)
		mark_heap_free(heap, blocks[count - 1 - i]);
	empty_caches(heap);
	ASSERT_NE(NULL, mark_heap_alloc(heap, stats_of(heap).largest_free));
}

TEST_F(heap, own_cache_keeps_nothing_from_the_next_phase)
{
	struct mark_heap *heap =
		mark_heap_create("phases", 2 * MiB, variant->flags);
	size_t all = stats_of(heap).largest_free, count = fill(heap, 11);

	for (size_t i = 0; i < count; i++)
		mark_heap_free(heap, blocks[i * 1000003 % count]);
	for (count = 0; (blocks[count] = mark_heap_alloc(heap, 30 * KiB));)
		count++;
	ASSERT_GT(count * 30 * KiB, all / 4 * 3);
	while (count--)
		mark_heap_free(heap, blocks[count]);
	ASSERT_NE(NULL, mark_heap_alloc(heap, all));
	mark_pool_destroy(heap);
}

TEST_F(heap, counters_add_up_while_tiny_blocks_fill_it)
{
	size_t count = 0, used = 0;
	struct mark_pool_stats stats;

	while (mark_heap_alloc(self->heap, 6)) {
		if (++count % 61)
			continue;
		stats = stats_of(self->heap);
		ASSERT_GT(stats.used, used);
		ASSERT_LE(stats.used + stats.overhead, stats.size);
		ASSERT_EQ(stats.size, stats.used + stats.overhead + stats.free);
		used = stats.used;
	}
	ASSERT_EQ(ENOMEM, errno);
	stats = stats_of(self->heap);
	ASSERT_EQ(1, stats.failures);
	ASSERT_EQ(0, stats.largest_free);
	/* A tool makes them larger, and a fat heap's last granule too small. */
	ASSERT_LT(stats.free, mark_annotating() ? 8 * KiB : 32);
	ASSERT_GT(count, 2 * MiB / 34);
}

static void refuses_huge_sizes(struct __test_metadata *_metadata,
			       struct mark_heap *heap)
{
	char *block = strcpy(mark_heap_alloc(heap, 5), "kept");

	warm_up(heap);
	for (size_t k = 0; k <= 4096; k++) {
		errno = 0;
		ASSERT_EQ(NULL, mark_heap_alloc(heap, SIZE_MAX - k));
		ASSERT_EQ(ENOMEM, errno);
		ASSERT_EQ(NULL,
			  mark_heap_alloc_aligned(heap, SIZE_MAX - k, 4096));
		ASSERT_EQ(NULL, mark_heap_realloc(heap, block, SIZE_MAX - k));
	}
	for (int bit = 35; bit < 64; bit++) {
		ASSERT_EQ(NULL, mark_heap_alloc(heap, (1UL << bit) + 8));
		ASSERT_EQ(NULL, mark_heap_alloc_aligned(heap, 1, 1UL << bit));
	}
	ASSERT_STREQ("kept", block);
	ASSERT_SOUND(heap);
}

TEST_F(heap, huge_sizes_fail_and_change_nothing)
{
	struct mark_heap *growing = growing_heap(variant->flags);

	refuses_huge_sizes(_metadata, self->heap);
	refuses_huge_sizes(_metadata, growing);
	mark_pool_destroy(growing);
}

TEST_F(heap, works_at_both_ends_of_a_huge_buffer)
{
	const size_t sizes_tried[] = { 4 * GiB - 4096, 4 * GiB, 4 * GiB + 4096,
				       MARK_HEAP_MAX };
	char *buffer = mmap(NULL, MARK_HEAP_MAX, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	ASSERT_NE(MAP_FAILED, buffer);
	/* A tool would write an eighth as much to its shadow. */
	for (size_t i = 0; i < (mark_annotating() ? 0 : 4); i++) {
		size_t size = sizes_tried[i];
		struct mark_heap *heap =
			mark_heap_create_in(buffer, size, variant->flags);
		size_t most = stats_of(heap).largest_free - MiB;
		char *low = mark_heap_alloc(heap, most);
		size_t rest = stats_of(heap).largest_free;
		char *high = mark_heap_alloc(heap, rest);

		ASSERT_TRUE(low && high > low + most - 1);
		ASSERT_LE(high + rest, buffer + size);
		ASSERT_GT(most, size - size / 32);
		memset(high, 1, rest);
		mark_heap_free(heap, low);
		ASSERT_SOUND(heap);
		ASSERT_EQ(low, mark_heap_alloc(heap, most));
		mark_pool_destroy(heap);
	}
	ASSERT_EQ(NULL, mark_heap_create_in(buffer, MARK_HEAP_MAX + 1, 0));
	ASSERT_EQ(ENOMEM, errno);
	ASSERT_NE(NULL, strstr(mark_last_error(), "above the limit"));
}

TEST_F(heap, every_small_buffer_works_or_is_refused)
{
	static char buffer[9000];
	size_t made = 0;

	for (size_t size = 0; size < sizeof(buffer) - 1; size++) {
		struct mark_heap *heap;

		buffer[size] = 'x';
		heap = mark_heap_create_in(buffer, size, variant->flags);
		if (heap) {
			fill(heap, 7);
			ASSERT_SOUND(heap);
			mark_pool_destroy(heap);
			made++;
		} else {
			ASSERT_EQ(EINVAL, errno);
		}
		ASSERT_EQ('x', buffer[size]);
	}
	ASSERT_GT(made, 2000);
}

TEST(block_slides_into_the_free_space_before_it)
{
	for (int after = 0; after < 3; after++) {
		struct mark_heap *heap = mark_heap_create("slim", MiB, 0);
		char *first = mark_heap_alloc(heap, 200 * KiB);
		char *block =
			memset(mark_heap_alloc(heap, 500 * KiB), 7, 500 * KiB);
		char *next = after ? mark_heap_alloc(heap, 200 * KiB) : NULL;
		size_t bytes = (after == 1 ? 690 : 890) * KiB;

		/* What follows it is the top, a block in use, or a free one. */
		if (after)
			mark_heap_alloc(heap, 1);
		if (after == 2)
			mark_heap_free(heap, next);
		mark_heap_free(heap, first);
		ASSERT_EQ(NULL, mark_heap_realloc(heap, block, MiB));
		/* Under a tool a block is always copied to a new one. */
		if (!mark_annotating()) {
			ASSERT_EQ(first, mark_heap_realloc(heap, block, bytes));
			ASSERT_TRUE(is_filled(first, 7, 500 * KiB));
			ASSERT_LT(mark_heap_usable_size(heap, first),
				  bytes + 48);
		}
		ASSERT_SOUND(heap);
		mark_pool_destroy(heap);
	}
}

TEST_F(heap, every_alignment_is_met_at_every_size)
{
	static char buffer[9 * MiB];
	struct mark_heap *heap =
		mark_heap_create_in(buffer + 5000, 8 * MiB, variant->flags);

	for (size_t align = 1; align <= 2 * MiB; align *= 2) {
		for (size_t bytes = 0; bytes < MiB; bytes += bytes / 8 + 1) {
			void *block =
				mark_heap_alloc_aligned(heap, bytes, align);

			ASSERT_NE(NULL, block);
			ASSERT_EQ(0, (uintptr_t)block % align);
			ASSERT_GE(mark_heap_usable_size(heap, block), bytes);
			mark_heap_free(heap, block);
		}
	}
	ASSERT_SOUND(heap);
	mark_pool_destroy(heap);
}

TEST_F(heap, wrong_arguments_are_named)
{
	ASSERT_EQ(NULL, mark_heap_create("a", 0, variant->flags));
	ASSERT_EQ(EINVAL, errno);
	ASSERT_EQ(NULL, mark_heap_create("a", MiB, variant->flags | 1 << 20));
	ASSERT_NE(NULL, strstr(mark_last_error(), "unknown heap flags"));
	ASSERT_EQ(NULL, mark_heap_create_in(NULL, MiB, variant->flags));
	ASSERT_EQ(EINVAL, errno);
	for (size_t align = 0; align < 100; align += 3) {
		errno = 0;
		ASSERT_EQ(NULL, mark_heap_alloc_aligned(self->heap, 8, align));
		ASSERT_EQ(EINVAL, errno);
	}
	ASSERT_EQ(-EINVAL, mark_pool_seal(self->heap, MARK_SEAL_REUSE));
	ASSERT_NE(mark_heap_alloc(self->heap, 0),
		  mark_heap_alloc(self->heap, 0));
	ASSERT_EQ(0, mark_heap_usable_size(self->heap, NULL));
	mark_heap_free(self->heap, NULL);
	mark_heap_free_sized(self->heap, NULL, 8);
}

TEST_F(heap, allocation_seal_leaves_free_working)
{
	struct mark_heap *heap = self->heap;
	char *small, *large;

	warm_up(heap);
	small = mark_heap_alloc(heap, 40);
	large = mark_heap_alloc(heap, 300 * KiB);
	ASSERT_EQ(0, mark_pool_seal(heap, MARK_SEAL_ALLOC));
	ASSERT_EQ(NULL, mark_heap_alloc(heap, 40));
	ASSERT_EQ(ENOMEM, errno);
	ASSERT_EQ(NULL, mark_heap_alloc_aligned(heap, 40, 64));
	ASSERT_EQ(NULL, mark_heap_realloc(heap, small, 39));
	ASSERT_EQ(NULL, mark_heap_realloc(heap, large, 301 * KiB));
	mark_heap_free(heap, small);
	mark_heap_free(heap, large);
	ASSERT_EQ(NULL, mark_heap_alloc(heap, 40));
	ASSERT_EQ(0, stats_of(heap).used);
	ASSERT_EQ(0, stats_of(heap).largest_free);
	ASSERT_EQ(5, stats_of(heap).failures);
	ASSERT_EQ(MARK_SEAL_ALLOC, stats_of(heap).seals);
	ASSERT_SOUND(heap);
}

TEST_F(heap, write_seal_leaves_it_readable)
{
	struct mark_heap *heap = self->heap;
	char *block;
	int ends[2];

	warm_up(heap);
	block = strcpy(mark_heap_alloc(heap, 40), "sealed");
	ASSERT_EQ(0, mark_pool_seal(heap, MARK_SEAL_WRITE));
	ASSERT_EQ(0, mark_pool_seal(heap, MARK_SEAL_WRITE));
	ASSERT_EQ(NULL, mark_heap_alloc(heap, 40));
	mark_heap_free(heap, block);
	ASSERT_EQ(MARK_SEAL_ALLOC | MARK_SEAL_WRITE, stats_of(heap).seals);
	ASSERT_SOUND(heap);
	/* A write by the kernel fails where ours would be fatal. */
	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(1, write(ends[1], "x", 1));
	ASSERT_EQ(-1, read(ends[0], block, 1));
	ASSERT_STREQ("sealed", block);
}

TEST_F(heap, refused_seal_changes_nothing)
{
	static char buffer[2 * MiB];
	struct mark_heap *heap =
		mark_heap_create_in(buffer, sizeof(buffer), variant->flags);

	warm_up(heap);
	ASSERT_EQ(-EOPNOTSUPP, mark_pool_seal(heap, MARK_SEAL_WRITE));
	ASSERT_EQ(0, stats_of(heap).seals);
	ASSERT_NE(NULL, mark_heap_alloc(heap, 40));
	mark_pool_destroy(heap);
}

TEST_HARNESS_MAIN
