/* SPDX-License-Identifier: MIT */
/* Assertions for GoogleTest, on <mark/rt.h>. There is no library to link. */
#ifndef MARK_GTEST_HPP
#define MARK_GTEST_HPP

#include <gtest/gtest.h>
#include <mark/rt.h>

namespace mark
{
namespace detail
{
template <typename Body>
::testing::AssertionResult is_rt_safe(const char *statement, Body body)
{
	long findings = mark_rt_check(
		[](void *it) { (*static_cast<Body *>(it))(); }, &body);

	if (!findings)
		return ::testing::AssertionSuccess();
	if (findings < 0)
		return ::testing::AssertionFailure()
		       << statement << " was not checked for real-time safety: "
		       << "run this test under 'markctl run'";
	return ::testing::AssertionFailure()
	       << statement << " is not safe for real time: it had " << findings
	       << (findings > 1 ? " findings" : " finding")
	       << ", which markctl lists when the program ends";
}
} // namespace detail
} // namespace mark

#define MARK_RT_ASSERT_(on_failure, text, ...)                                \
	GTEST_ASSERT_(::mark::detail::is_rt_safe(text, [&] { __VA_ARGS__; }), \
		      on_failure)

/*
 * Runs the statement in a scope. The test fails if that has a finding, or if
 * nothing is checking. The second form then also returns.
 */
#define EXPECT_RT_SAFE(...) \
	MARK_RT_ASSERT_(GTEST_NONFATAL_FAILURE_, #__VA_ARGS__, __VA_ARGS__)
#define ASSERT_RT_SAFE(...) \
	MARK_RT_ASSERT_(GTEST_FATAL_FAILURE_, #__VA_ARGS__, __VA_ARGS__)

#endif /* MARK_GTEST_HPP */
