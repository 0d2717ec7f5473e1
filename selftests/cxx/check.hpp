/* SPDX-License-Identifier: GPL-2.0-only */
/* The least that a C++ test needs to print TAP: the kernel's harness is for C. */
#ifndef SELFTESTS_CXX_CHECK_HPP
#define SELFTESTS_CXX_CHECK_HPP

#include <cstdio>
#include <utility>
#include <vector>

inline std::vector<std::pair<const char *, void (*)()>> tests;
inline bool failed;

#define TEST(name)                                        \
	static void name();                               \
	[[maybe_unused]] static const bool name##_added = \
		(tests.emplace_back(#name, name), true);  \
	static void name()

inline void check(bool holds, const char *what, int line)
{
	if (!holds)
		printf("# line %d: %s\n", line, what);
	failed |= !holds;
}

#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __LINE__)

template <class Error, class Body> bool throws(Body body)
{
	try {
		body();
	} catch (const Error &) {
		return true;
	}
	return false;
}

inline int run_tests()
{
	int number = 0, failures = 0;

	setvbuf(stdout, nullptr, _IONBF, 0);
	printf("TAP version 13\n1..%zu\n", tests.size());
	for (const auto &[name, test] : tests) {
		failed = false;
		test();
		printf("%sok %d %s\n", failed ? "not " : "", ++number, name);
		failures += failed;
	}
	return failures != 0;
}

#endif /* SELFTESTS_CXX_CHECK_HPP */
