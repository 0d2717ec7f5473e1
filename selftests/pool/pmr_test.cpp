// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pools under C++ containers. The harness is C's, so this prints its own TAP.
 *
 * Runs on: host asan
 */
#include <cstdio>
#include <map>
#include <string>

#include <mark/pmr.hpp>

#include "stats.h"

using names = std::pmr::map<int, std::pmr::string>;

/* Fills the pool until it throws; the container must then be whole. */
template <class Pool> static bool throws_when_full(Pool *pool, bool frees)
{
	mark::resource resource(pool);
	int count = 0;
	bool whole;

	{
		names map(&resource);

		try {
			for (; count < 1000000; count++)
				map.emplace(count,
					    std::string(40, 'a' + count % 26));
			return false;
		} catch (const std::bad_alloc &) {
			whole = count > 100 && (int)map.size() == count &&
				map.at(27) == std::string(40, 'b').c_str();
		}
	}
	whole = whole && !stats_of(pool).used == frees &&
		!mark_pool_check(pool);
	return !mark_pool_destroy(pool) && whole;
}

static bool aligns(struct mark_heap *heap)
{
	mark::resource resource(mark_as_pool(heap));
	void *block = resource.allocate(10, 1024);

	resource.deallocate(block, 10, 1024);
	mark_delete(heap, mark_try_new(heap, double));
	return (uintptr_t)block % 1024 == 0 && !stats_of(heap).used;
}

int main(void)
{
	const size_t size = 1 << 20;
	struct mark_collection_attr attr = {};

	attr.storage_size = size;
	const std::pair<const char *, bool> results[] = {
		{ "arena",
		  throws_when_full(mark_arena_create("a", size, 0), false) },
		{ "slim",
		  throws_when_full(mark_heap_create("s", size, 0), true) },
		{ "fat",
		  throws_when_full(mark_heap_create("f", size, MARK_HEAP_FAT),
				   true) },
		{ "collection",
		  throws_when_full(mark_collection_create(&attr), true) },
		{ "alignment", aligns(mark_heap_create("h", size, 0)) },
	};
	int number = 0, failed = 0;

	printf("TAP version 13\n1..%zu\n", std::size(results));
	for (const auto &[name, ok] : results) {
		printf("%sok %d %s\n", ok ? "" : "not ", ++number, name);
		failed += !ok;
	}
	return failed;
}
