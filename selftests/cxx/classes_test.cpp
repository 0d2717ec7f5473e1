// SPDX-License-Identifier: GPL-2.0-only
/*
 * The classes of <mark.hpp>.
 *
 * Runs on: host asan
 */
#include <list>
#include <mark.hpp>

#include "check.hpp"
#include "pool/stats.h"

TEST(a_task_owns_its_callable_and_moves)
{
	int result = 0;
	std::vector<mark::task> tasks;

	tasks.emplace_back(
		[&, owned = std::make_unique<int>(42)] { result = *owned; });
	tasks.emplace_back([] {});
	tasks.clear();
	CHECK(result == 42);
}

TEST(a_task_that_cannot_start_says_why)
{
	mark_task_attr attr = {};

	attr.priority = 100;
	try {
		mark::task refused(attr, [] {});
		CHECK(false);
	} catch (const std::system_error &e) {
		CHECK(e.code() == std::errc::invalid_argument);
		CHECK(strstr(e.what(), "priority 100") != nullptr);
	}
	CHECK(throws<std::system_error>(
		[] { mark::protected_object high(100); }));
}

TEST(a_failed_task_does_not_replace_an_exception_on_its_way)
{
	CHECK(throws<int>([] {
		mark::task failing([] { throw 'x'; });

		throw 1;
	}));
}

TEST(a_scope_excludes_and_awaits)
{
	mark::protected_object object;
	int count = 0;
	const auto add = [&] {
		for (int i = 0; i < 1000; i++) {
			mark::protected_scope inside(object);

			count++;
		}
	};
	mark::task one(add), other(add);
	mark::protected_scope inside(object);

	CHECK(inside.await([&] { return count == 2000; }));
	CHECK(!inside.await([&] { return count > 2000; }, mark_clock() + 1000));
}

TEST(containers_live_in_their_pool)
{
	struct alignas(256) wide {
		char bytes[256];
	};
	mark_heap *heap = mark_heap_create("containers", 1 << 16, 0);
	mark_heap *other = mark_heap_create("other", 1 << 16, 0);

	{
		std::vector<wide, mark::allocator<wide, mark_heap>> wides(3,
									  heap);
		std::list<int, mark::allocator<int>> numbers(heap), few(other);

		CHECK((uintptr_t)wides.data() % alignof(wide) == 0);
		CHECK(throws<std::bad_alloc>([&] {
			for (;;)
				numbers.push_back(1);
		}));
		CHECK(numbers.size() > 1000 && stats_of(heap).used > 50000);
		CHECK(numbers.get_allocator() != few.get_allocator());
		few.push_back(2);
		few.swap(numbers);
		CHECK(throws<std::bad_array_new_length>(
			[&] { wides.get_allocator().allocate(SIZE_MAX / 2); }));
	}
	CHECK(!stats_of(heap).used && !stats_of(other).used);
	mark_pool_destroy(heap);
	mark_pool_destroy(other);
}

int main()
{
	return run_tests();
}
