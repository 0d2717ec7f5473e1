// SPDX-License-Identifier: MIT
/* Allocating from an arena, by each interface, beside the usual ones. */
#include <apr_pools.h>
#include <obstack.h>

#include <cstdlib>
#include <random>
#include <vector>

#include <mark/pmr.hpp>

#include "bench.h"
#include "pools.h"

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

enum {
	BLOCKS = 4096,
	BATCHES = 64,
	ROOM = BLOCKS * 528
};

alignas(MARK_ALIGN) static char buffer[ROOM];

struct fixed_sizes {
	size_t operator[](int) const
	{
		return 48;
	}
};

struct mixed_sizes {
	uint16_t sizes[BLOCKS];

	mixed_sizes()
	{
		std::minstd_rand random;

		for (uint16_t &size : sizes)
			size = 8 + random() % 505;
	}

	size_t operator[](int i) const
	{
		return sizes[i];
	}
};

template <unsigned int flags> struct arena {
	mark_arena *pool = mark_arena_create_in(buffer, ROOM, flags);

	void *alloc(size_t bytes)
	{
		return mark_try_alloc(pool, bytes);
	}
};

struct arena_as_pool : arena<MARK_POOL_LOCAL> {
	void *alloc(size_t bytes)
	{
		return mark_try_alloc(mark_as_pool(pool), bytes);
	}
};

struct monotonic {
	std::pmr::monotonic_buffer_resource resource{ buffer, ROOM };

	void *alloc(size_t bytes)
	{
		return resource.allocate(bytes, MARK_ALIGN);
	}
};

/* Hides the resource's type, as a container does. */
static void *through_pmr(std::pmr::memory_resource *resource, size_t bytes)
{
	__asm__("" : "+r"(resource));
	return resource->allocate(bytes, MARK_ALIGN);
}

struct arena_by_pmr : arena<MARK_POOL_LOCAL> {
	mark::resource<mark_arena> resource{ pool };

	void *alloc(size_t bytes)
	{
		return through_pmr(&resource, bytes);
	}
};

struct monotonic_by_pmr : monotonic {
	void *alloc(size_t bytes)
	{
		return through_pmr(&resource, bytes);
	}
};

/* Like the others, it has all its memory before the clock starts. */
struct apr {
	apr_pool_t *pool;

	apr()
	{
		apr_pool_create(&pool, NULL);
	}

	~apr()
	{
		apr_pool_destroy(pool);
	}

	void *alloc(size_t bytes)
	{
		return apr_palloc(pool, bytes);
	}
};

struct gnu_obstack {
	struct obstack stack;

	gnu_obstack()
	{
		obstack_begin(&stack, ROOM);
	}

	~gnu_obstack()
	{
		obstack_free(&stack, NULL);
	}

	void *alloc(size_t bytes)
	{
		return obstack_alloc(&stack, bytes);
	}
};

template <class Allocator, class Sizes>
static double per_block(const void *input)
{
	const Sizes &sizes = *static_cast<const Sizes *>(input);
	uint64_t total = 0;

	for (int batch = 0; batch < BATCHES; batch++) {
		Allocator allocator;
		uint64_t start = bench_now_ns();

		for (int i = 0; i < BLOCKS; i++)
			bench_keep(allocator.alloc(sizes[i]));
		total += bench_now_ns() - start;
	}
	return (double)total / BATCHES / BLOCKS;
}

template <class Sizes> static void compare(const char *workload)
{
	static const Sizes sizes{};
	const bench_case direct[] = {
		{ "local", per_block<arena<MARK_POOL_LOCAL>, Sizes>, &sizes },
		{ "shared", per_block<arena<0>, Sizes>, &sizes },
		{ "monotonic", per_block<monotonic, Sizes>, &sizes },
		{ "APR", per_block<apr, Sizes>, &sizes },
		{ "obstack", per_block<gnu_obstack, Sizes>, &sizes },
	};
	const bench_case indirect[] = {
		{ "pmr", per_block<arena_by_pmr, Sizes>, &sizes },
		{ "mark_pool", per_block<arena_as_pool, Sizes>, &sizes },
		{ "monotonic", per_block<monotonic_by_pmr, Sizes>, &sizes },
	};

	bench_compare("arena", workload, "ns", direct, BENCH_COUNT(direct));
	bench_compare("arena-call", workload, "ns", indirect,
		      BENCH_COUNT(indirect));
}

void bench_arenas(void)
{
	apr_pool_initialize();
	compare<fixed_sizes>("48 B");
	compare<mixed_sizes>("8 to 512 B");
}
