// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every entry point serves from the pool, and behaves as glibc's does.
 *
 * Runs on: host arm64 6.12
 */
#include "common.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

void *libc_malloc(size_t bytes) __asm__("__libc_malloc");
void *libc_memalign(size_t align, size_t bytes) __asm__("__libc_memalign");
void libc_free(void *block) __asm__("__libc_free");

static void *by_posix_memalign(size_t align, size_t bytes)
{
	void *block;

	return posix_memalign(&block, align, bytes) ? NULL : block;
}

static void *by_getline(void)
{
	FILE *file = fmemopen("a line\n", 7, "r");
	char *line = NULL;
	size_t size;

	if (getline(&line, &size, file) != 7)
		abort();
	fclose(file);
	return line;
}

TEST(every_block_is_in_the_pool)
{
	size_t page = getpagesize(), used;
	struct {
		void *block;
		size_t bytes;
		size_t align;
	} made[] = {
		{ malloc(0), 0, 16 },
		{ malloc(100), 100, 16 },
		{ calloc(10, 10), 100, 16 },
		{ realloc(NULL, 100), 100, 16 },
		{ reallocarray(malloc(1), 100, 3000), 300000, 16 },
		{ aligned_alloc(256, 100), 100, 256 },
		{ memalign(48, 100), 100, 64 },
		{ by_posix_memalign(MiB, 100), 100, MiB },
		{ valloc(100), 100, page },
		{ pvalloc(100), page, page },
		{ strdup("text"), 5, 16 },
		{ by_getline(), 8, 16 },
		{ libc_malloc(100), 100, 16 },
		{ libc_memalign(64, 100), 100, 64 },
	};

	ASSERT_TRUE(default_stats().guarantees & MARK_GUARANTEE_MALLOC);
	for (size_t i = 0; i < ARRAY_SIZE(made); i++) {
		size_t usable = malloc_usable_size(made[i].block);

		ASSERT_TRUE(in_pool(made[i].block)) TH_LOG("entry %zu", i);
		ASSERT_EQ(0, (uintptr_t)made[i].block % made[i].align);
		ASSERT_GE(usable, made[i].bytes);
		memset(made[i].block, 0xff, usable);
		used = mallinfo2().uordblks;
		(i % 2 ? free : libc_free)(made[i].block);
		ASSERT_EQ(used - usable, mallinfo2().uordblks);
	}
	ASSERT_EQ(0, mark_pool_check(mark_default_pool()));
}

TEST(edges_are_those_of_glibc)
{
	char *block = strdup("kept");
	void *result = block;

	warm_up();
	for (size_t huge = SIZE_MAX; huge >= SIZE_MAX - 4096; huge--) {
		errno = 0;
		ASSERT_EQ(NULL, malloc(huge));
		ASSERT_EQ(ENOMEM, errno);
		ASSERT_EQ(NULL, calloc(huge / 2 + 2050, 2));
		ASSERT_EQ(NULL, realloc(block, huge));
		ASSERT_EQ(NULL, reallocarray(block, huge / 2 + 2050, 2));
		ASSERT_EQ(NULL, pvalloc(huge));
		ASSERT_EQ(ENOMEM, posix_memalign(&result, 64, huge));
		ASSERT_EQ(NULL, memalign(huge, 1));
		ASSERT_EQ(EINVAL, errno);
	}
	ASSERT_EQ(EINVAL, posix_memalign(&result, 4, 1));
	ASSERT_EQ(EINVAL, posix_memalign(&result, 24, 1));
	ASSERT_STREQ("kept", result);
	ASSERT_EQ(NULL, realloc(block, 0));
	block = malloc(64 * MiB);
	errno = EDOM;
	free(block);
	free(NULL);
	ASSERT_EQ(EDOM, errno);
}

TEST(calloc_is_zero_whatever_was_there)
{
	char *blocks[16] = {};
	uint64_t seed = 1;

	for (int i = 0; i < 1000; i++) {
		char **slot = &blocks[seeded_below(&seed, 16)];
		size_t bytes = 1 + seeded_size(&seed, 21);

		free(*slot);
		*slot = calloc(bytes, 1);
		ASSERT_TRUE(!**slot && !memcmp(*slot, *slot + 1, bytes - 1));
		memset(*slot, 0xff, bytes);
		if (i % 100 == 0)
			malloc_trim(0);
	}
	ASSERT_EQ(0, mark_pool_check(mark_default_pool()));
}

static size_t resident_bytes(const char *block, size_t bytes)
{
	size_t page = getpagesize(), count = 0;
	unsigned char states[bytes / page];

	if (mincore((void *)((uintptr_t)block & -page), sizeof(states) * page,
		    states))
		abort();
	for (size_t i = 0; i < sizeof(states); i++)
		count += states[i] & 1;
	return count * page;
}

TEST(large_blocks_cost_only_the_pages_in_use)
{
	char *block = calloc(64, MiB);

	/* Allow for a huge page at each end. */
	ASSERT_LT(resident_bytes(block, 64 * MiB), 5 * MiB);
	memset(block, 1, 64 * MiB);
	free(block);
	ASSERT_LT(resident_bytes(block, 64 * MiB), 5 * MiB);
	block = calloc(16, MiB);
	ASSERT_LT(resident_bytes(block, 16 * MiB), 5 * MiB);
	free(memset(block, 1, 16 * MiB));
	ASSERT_EQ(1, malloc_trim(0));
	ASSERT_LT(resident_bytes(block, 16 * MiB), 5 * MiB);
}

static size_t peak_resident_bytes(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss * KiB;
}

TEST(huge_block_moves_without_taking_more_memory)
{
	char *old = calloc(96, MiB), *block;
	size_t before;

	/* With pages of 16 KiB, one huge page is 32 MiB. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	memset(old + 7, 1, 24 * MiB);
	old[96 * MiB - 1] = 2;
	ASSERT_GT((char *)malloc(8 * MiB), old);
	before = peak_resident_bytes();
	block = realloc(old, 97 * MiB);
	ASSERT_NE(old, block);
	ASSERT_LT(peak_resident_bytes(), before + 12 * MiB);
	ASSERT_EQ(block + 7, memchr(block, 1, 8));
	ASSERT_EQ(block + 7 + 24 * MiB, memchr(block + 7, 0, 90 * MiB));
	ASSERT_EQ(block + 6 + 24 * MiB, memrchr(block, 1, 96 * MiB));
	ASSERT_EQ(2, block[96 * MiB - 1]);
}

TEST(mallopt_keeps_freed_pages_resident)
{
	char *block = memset(malloc(40 * MiB), 1, 40 * MiB);

	ASSERT_EQ(1, mallopt(M_TRIM_THRESHOLD, -1));
	free(block);
	ASSERT_EQ(40 * MiB, resident_bytes(block, 40 * MiB));
}

TEST(growing_by_steps_copies_little)
{
	char *blocks[3] = {};
	size_t copied = 0;

	for (size_t bytes = KiB; bytes <= 8 * MiB; bytes += KiB) {
		for (int i = 0; i < 3; i++) {
			char *old = blocks[i];

			blocks[i] = realloc(old, bytes);
			copied += blocks[i] == old ? 0 : bytes;
		}
	}
	ASSERT_LE(copied, 3 * 3 * 8 * MiB);
}

TEST(grows_with_every_descriptor_closed)
{
	pid_t child = fork();

	if (!child) {
		closefrom(0);
		_exit(!malloc(48 * MiB));
	}
	ASSERT_TRUE(exits_well(child));
}

TEST(libc_handle_leads_to_the_pool)
{
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	void *(*its_malloc)(size_t) = dlsym(libc, "malloc");
	void (*its_free)(void *) = dlsym(libc, "free");

	ASSERT_TRUE(in_pool(its_malloc(1)));
	its_free(strdup("text"));
}

TEST_HARNESS_MAIN
