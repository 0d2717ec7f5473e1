// SPDX-License-Identifier: MIT
/* Arenas and collections, and making a pool. */
#include <err.h>
#include <sys/mman.h>

#include <mark.h>

#include "bench.h"
#include "pools.h"

static double create_arena(const void *size)
{
	uint64_t start = bench_now_ns();
	struct mark_arena *arena =
		mark_arena_create("bench", *(const size_t *)size, 0);
	uint64_t end = bench_now_ns();

	if (!arena)
		errx(1, "%s", mark_last_error());
	mark_pool_destroy(arena);
	return (end - start) / 1e6;
}

static double populate(const void *size)
{
	uint64_t start = bench_now_ns();
	void *pages = mmap(NULL, *(const size_t *)size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	uint64_t end = bench_now_ns();

	if (pages == MAP_FAILED)
		err(1, "mmap");
	munmap(pages, *(const size_t *)size);
	return (end - start) / 1e6;
}

static void compare_creation(const char *workload, size_t size)
{
	const struct bench_case cases[] = {
		{ "markpool", create_arena, &size },
		{ "MAP_POPULATE", populate, &size },
	};

	bench_compare("create", workload, "ms", cases, BENCH_COUNT(cases));
}

int main(void)
{
	bench_arenas();
	bench_collections();
	compare_creation("1 MiB", 1 << 20);
	compare_creation("64 MiB", 64 << 20);
	compare_creation("640 MiB", 640 << 20);
	return 0;
}
