// SPDX-License-Identifier: GPL-2.0-only
/*
 * Raises and C++ exceptions, through frames of both languages.
 *
 * Runs on: host asan tsan arm64
 */
#include <mark.hpp>
#include <mark/repr.h>
#include <stdexcept>
#include <string>

#include "check.hpp"
#include "subjects/frames.h"

MARK_RANGE(data7, 0, 127);

static std::string trail;

/* From GCC 13 on this is the default. It moves locals off the stack. */
extern "C" const char *__asan_default_options()
{
	return "detect_stack_use_after_return=1";
}

void note(void *letter)
{
	trail += *static_cast<const char *>(letter);
}

/* Notes its letter when destroyed, or "?" if no exception is on its way. */
struct local {
	char letter;
	~local()
	{
		trail += std::uncaught_exceptions() ? letter : '?';
	}
};

/* What has been noted, if nothing is left over. */
static std::string ended()
{
	CHECK(!std::uncaught_exceptions() && !std::current_exception());
	CHECK(!mark_state.handler && !mark_state.deferred);
	return std::exchange(trail, "");
}

static void destroy_and_raise()
{
	local a{ 'a' };

	bare_raise();
}

static void throw_other()
{
	throw std::runtime_error("other");
}

TEST(a_raise_is_caught_with_its_origin)
{
	try {
		destroy_and_raise();
	} catch (const mark::error &e) {
		CHECK(e.is(mark_constraint_error) && !e.is(mark_program_error));
		CHECK(std::string(e.what()) == "from C");
		CHECK(strstr(e.occurrence().file, "frames.c") != nullptr);
		trail += 'C';
	}
	CHECK(ended() == "aC");
}

TEST(all_that_raises_throws)
{
	mark_arena *arena = mark_arena_create("small", 4096, 0);
	mark::protected_object object;

	CHECK(throws<mark::error>([] { data7_from(200); }));
	CHECK(throws<mark::error>([] { mark_ss_alloc(1UL << 40); }));
	CHECK(throws<mark::error>([] { mark_alloca(1UL << 40); }));
	CHECK(throws<mark::error>([] { mark_task_join(nullptr); }));
	CHECK(throws<mark::error>([&] { mark_alloc(arena, 1 << 20); }));
	CHECK(throws<std::exception>(
		[] { mark_raise(mark_program_error, "%d", 1); }));
	CHECK(throws<mark::error>([&] {
		MARK_PROTECTED(&object);
		mark::protected_scope again(object);
	}));
	CHECK(!object.owner && ended().empty());
	mark_pool_destroy(arena);
}

TEST(a_scope_that_throws_as_it_begins_is_not_ended)
{
	mark::protected_object object;

	CHECK(throws<mark::error>([&] {
		MARK_PROTECTED(&object);
		MARK_PROTECTED(&object);
	}));
	CHECK(throws<mark::error>([&] {
		MARK_PROTECTED(&object);
		MARK_TRY_PROTECTED(&object, entered);

		trail += entered ? 'y' : 'n';
	}));
	CHECK(throws<mark::error>(
		[] { MARK_DEFER(note, mark_ss_alloc(1UL << 40)); }));
	CHECK(!object.owner && ended().empty());
}

TEST(a_try_in_c_gets_it_after_the_destructors)
{
	for (auto try_it : { c_try, bare_try }) {
		try {
			local outside{ 'x' };

			try_it(destroy_and_raise);
		} catch (...) {
			trail += 'C';
		}
		CHECK(ended() == "aT?");
	}
}

TEST(a_nearer_catch_comes_first_and_may_rethrow)
{
	for (auto try_it : { c_try, bare_try }) {
		try_it([] { CHECK(throws<mark::error>(destroy_and_raise)); });
		CHECK(ended() == "a");
		try_it([] {
			local b{ 'b' };

			try {
				try {
					destroy_and_raise();
				} catch (...) {
					trail += '1';
					throw;
				}
			} catch (const mark::error &) {
				trail += '2';
				throw;
			}
		});
		CHECK(ended() == "a12bT");
	}
}

static void layers()
{
	local d{ 'd' };

	bare_defer(
		[] {
			local b{ 'b' };

			c_defer(
				[] {
					bare_defer(destroy_and_raise, note,
						   "1");
				},
				note, "2");
		},
		note, "3");
}

TEST(deferred_calls_and_destructors_run_once_and_in_order)
{
	CHECK(throws<mark::error>(layers));
	CHECK(ended() == "a12b3d");
	bare_try([] { bare_defer(layers, note, "4"); });
	CHECK(ended() == "a12b3d4T");
}

TEST(an_object_that_c_entered_is_left_on_the_way)
{
	static mark::protected_object object;

	CHECK(throws<mark::error>([] {
		c_defer([] { bare_protect(destroy_and_raise, &object); }, note,
			"1");
	}));
	CHECK(!object.owner && ended() == "a1");
}

static void note_and_raise(void *letter)
{
	note(letter);
	c_raise();
}

TEST(a_deferred_call_that_raises_replaces_the_error)
{
	for (step_fn *step : std::initializer_list<step_fn *>{
		     [] { c_defer(destroy_and_raise, note_and_raise, "1"); },
		     [] {
			     bare_defer(destroy_and_raise, note_and_raise, "1");
		     } }) {
		c_try(step);
		CHECK(ended() == "a1T");
		bare_try(step);
		CHECK(ended() == "a1T");
		CHECK(throws<mark::error>(step));
		CHECK(ended() == "a1");
	}
}

TEST(a_destructor_may_catch_a_raise_of_its_own)
{
	struct careful {
		~careful()
		{
			CHECK(throws<mark::error>(destroy_and_raise));
			c_try(destroy_and_raise);
		}
	};

	c_try([] {
		local b{ 'b' };
		careful c;

		c_raise();
	});
	CHECK(ended() == "aaTbT");
}

TEST(other_exceptions_pass_every_guard_and_scope)
{
	static mark::protected_object object;
	const auto body = [](void *) {
		mark_ss_alloc(64);
		MARK_SS_SCOPE;
		MARK_FRAME;
		MARK_PROTECTED(&object);

		mark_alloca(64);
		c_try([] { c_defer(throw_other, note, "1"); });
	};

	CHECK(throws<std::runtime_error>(
		[&] { mark_call_guarded(body, nullptr, nullptr); }));
	CHECK(!object.owner && !mark_state.ss_used && !mark_state.alloca_used);
	CHECK(ended() == "1");
}

TEST(a_guard_catches_a_copy_of_an_error)
{
	const auto body = [](void *) {
		throw mark::error({ &mark_program_error, "here", 1, "copied" });
	};
	mark_occurrence got = {};

	CHECK(mark_call_guarded(body, nullptr, &got));
	CHECK(std::string(got.message) == "copied" && ended().empty());
}

TEST(a_finaliser_that_throws_loses_no_object)
{
	mark_heap *heap = mark_heap_create("objects", 1 << 16, 0);
	mark_collection_attr attr = {};
	struct mark_pool_stats stats;

	attr.pool = mark_as_pool(heap);
	for (auto finalize : std::initializer_list<void (*)(void *)>{
		     [](void *) { trail += 'f', throw_other(); },
		     [](void *) { trail += 'f', c_raise(); } }) {
		attr.finalize = finalize;
		mark_collection *objects = mark_collection_create(&attr);
		void *first = mark_alloc(objects, 8);

		mark_alloc(objects, 8);
		mark_alloc(objects, 8);
		CHECK(throws<std::exception>(
			[&] { mark_free(objects, first); }));
		CHECK(throws<std::exception>(
			[&] { mark_pool_destroy(objects); }));
		mark_pool_stats(heap, &stats);
		CHECK(!stats.used && ended() == "fff");
	}
	mark_pool_destroy(heap);
}

TEST(a_task_hands_its_exception_to_the_join)
{
	const auto thrower = [](void *) { throw_other(); };
	mark_occurrence got;

	CHECK(throws<std::runtime_error>([&] {
		mark_task_join(mark_task_create(nullptr, thrower, nullptr));
	}));
	CHECK(mark_task_join_guarded(
		mark_task_create(nullptr, thrower, nullptr), &got));
	CHECK(got.exception == &mark_cxx_exception &&
	      std::string(got.message) == "other");
	CHECK(throws<int>([] { mark::task([] { throw 7; }).join(); }));
	CHECK(throws<mark::error>(
		[] { mark::task unjoined(destroy_and_raise); }));
	CHECK(ended() == "a");
}

TEST(a_task_may_exit_its_thread)
{
	mark::task leaver([] { pthread_exit(nullptr); });

	leaver.join();
	CHECK(leaver.done() && !leaver.get());
}

int main()
{
	return run_tests();
}
