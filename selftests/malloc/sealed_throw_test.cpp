// SPDX-License-Identifier: GPL-2.0-only
/*
 * Throwing where allocation is refused.
 *
 * Runs on: host 6.12
 */
#include <mark.hpp>
#include <stdexcept>
#include <string>

#include "cxx/check.hpp"

static void delivers_what_was_thrown()
{
	const std::vector<int> none;

	try {
		throw std::runtime_error(std::string(100, 'x') + " failed");
	} catch (const std::exception &e) {
		CHECK(strlen(e.what()) == 107);
		CHECK(throws<std::bad_alloc>(
			[] { std::string late(100, 'x'); }));
	}
	CHECK(throws<std::out_of_range>([&] { (void)none.at(1); }));
	CHECK(throws<mark::error>([] { mark_alloc(mark_default_pool(), 1); }));
	CHECK(throws<std::bad_alloc>([] { std::string late(100, 'x'); }));
}

TEST(in_a_scope_that_forbids_allocation)
{
	MARK_NO_ALLOC_SCOPE;

	delivers_what_was_thrown();
}

struct picky {
	picky()
	{
		throw 1;
	}
};

TEST(an_exception_that_was_never_thrown_leaves_new_refused)
{
	MARK_NO_ALLOC_SCOPE;

	CHECK(throws<int>([] { throw picky(); }));
	CHECK(throws<std::bad_alloc>([] { std::string late(100, 'x'); }));
}

TEST(after_the_seal_and_out_of_a_task)
{
	MARK_COLLECTION(reserved, .storage_size = 4096);
	mark::protected_object gate;
	bool sealed = false;
	mark::task worker([&] {
		mark::protected_scope(gate).await([&] { return sealed; });
		throw std::domain_error(std::string(100, 'x'));
	});
	struct mark_seal_stats stats;

	CHECK(mark_seal(0) == 0);
	for (int i = 0; i < 1000; i++)
		delivers_what_was_thrown();
	{
		mark::protected_scope inside(gate);

		sealed = true;
	}
	CHECK(throws<std::domain_error>([&] { worker.join(); }));
	for (int i = 0; i < 64; i++)
		CHECK(mark_try_alloc(reserved, 64) != nullptr);
	mark_seal_stats(&stats);
	CHECK(stats.late_allocations > 1000);
}

int main()
{
	return run_tests();
}
