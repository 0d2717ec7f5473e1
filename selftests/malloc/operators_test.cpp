// SPDX-License-Identifier: GPL-2.0-only
/*
 * Every form of new and delete serves from the pool.
 *
 * Runs on: host
 */
#include <malloc.h>

#include <new>

#include <mark.h>

#include "kselftest.h"

static const size_t too_much = size_t(1) << 50;
static int handler_calls;

static size_t used()
{
	struct mark_pool_stats stats;

	mark_pool_stats(mark_default_pool(), &stats);
	return stats.used;
}

template <typename New, typename Delete>
static void check(const char *form, size_t align, New make, Delete drop)
{
	size_t before = used();
	void *block = make();
	bool counted = used() >= before + 100;
	bool fits = malloc_usable_size(block) >= 100 &&
		    uintptr_t(block) % align == 0;

	drop(block);
	ksft_test_result(counted && fits && used() == before, "%s\n", form);
}

#define CHECK(align, made, dropped)                         \
	check(                                              \
		#made, align, [] { return operator made; }, \
		[](void *p) { operator dropped; })

static bool throws()
{
	try {
		operator delete(operator new(too_much));
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}

int main()
{
	constexpr std::align_val_t wide{ 256 };

	ksft_print_header();
	ksft_set_plan(11);
	CHECK(16, new (100), delete (p));
	CHECK(16, new[](100), delete[](p, 100));
	CHECK(16, new (100, std::nothrow), delete (p, 100));
	CHECK(16, new[](100, std::nothrow), delete[](p, std::nothrow));
	CHECK(256, new (100, wide), delete (p, wide));
	CHECK(256, new[](100, wide), delete[](p, 100, wide));
	CHECK(256, new (100, wide, std::nothrow), delete (p, 100, wide));
	CHECK(256, new[](100, wide, std::nothrow), delete[](p, wide));
	ksft_test_result(throws(), "a full pool throws\n");
	ksft_test_result(!operator new(too_much, std::nothrow),
			 "or gives NULL\n");
	std::set_new_handler([] {
		if (++handler_calls == 3)
			std::set_new_handler(nullptr);
	});
	ksft_test_result(throws() && handler_calls == 3,
			 "the new-handler is called until it gives up\n");
	ksft_finished();
}
