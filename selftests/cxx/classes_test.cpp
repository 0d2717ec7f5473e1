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

TEST(a_task_that_waits_for_the_seal_is_cancelled_with_its_scope)
{
	mark_task_attr attr = {};
	bool ran = false;

	attr.after_seal = true;
	{
		mark::task waiting(attr, [&] { ran = true; });
	}
	CHECK(!ran);
}

TEST(a_scope_may_only_try)
{
	mark::protected_object object;
	const auto another_enters = [&] {
		bool entered;

		mark::task([&] {
			mark::protected_scope tried(object, std::try_to_lock);

			entered = bool(tried);
		}).join();
		return entered;
	};

	CHECK(another_enters());
	mark::protected_scope inside(object);

	CHECK(inside && !another_enters() && !another_enters());
}

struct alignas(64) note {
	int key = 60;
};

TEST(a_queue_is_typed_bounded_and_owns_its_block)
{
	mark_heap *heap = mark_heap_create("queues", 1 << 16, 0);

	{
		mark::queue<note> made(heap, 2), notes(std::move(made));
		note taken;

		CHECK(notes.try_push({ 1 }) && notes.try_push({ 2 }));
		CHECK(!notes.try_push({ 3 }));
		CHECK(notes.try_pop(taken) && taken.key == 1);
		CHECK(notes.pop_until(taken) && taken.key == 2);
		CHECK(!notes.pop_until(taken, mark_clock()));
		CHECK(throws<std::system_error>(
			[&] { mark::queue<note>(heap, 1 << 16); }));
		CHECK(throws<std::system_error>([] { mark::queue<note>(0); }));
	}
	CHECK(!stats_of(heap).used);
	mark_pool_destroy(heap);
}

TEST(a_latest_value_starts_as_its_type_does)
{
	mark::latest<note> held;
	note seen = { 0 };

	CHECK(held.read(seen) && seen.key == 60);
	held.write({ 1 });
	held.write({ 2 });
	CHECK(held.read(seen) && seen.key == 2 && !held.read(seen));
	CHECK(throws<std::system_error>(
		[] { mark::latest<int>(mark_null_pool(), 1); }));
}

TEST(a_period_takes_a_duration)
{
	using namespace std::chrono_literals;
	mark::period period(2ms);
	const uint64_t first = period.start_ns, missed = period.wait();

	CHECK(period.start_ns == first + (missed + 1) * 2000000);
	CHECK(throws<std::system_error>([] { mark::period none(0s); }));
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
