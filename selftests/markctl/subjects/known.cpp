// SPDX-License-Identifier: GPL-2.0-only
// A program with known findings. Each macro is a later change to it.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

extern "C" void vendor_poll();

void *volatile kept;
volatile int depth;

static void keep(size_t size)
{
	kept = malloc(size);
}

namespace
{
template <typename T> struct History {
	std::vector<T> values;

	void add(T value)
	{
		values.push_back(value);
	}
};
} // namespace

struct Arm {
	void update();
};

void Arm::update()
{
	kept = strdup(depth ? "deep" : "shallow");
#ifdef SECOND_CALL
	kept = strdup(depth ? "far" : "near");
#endif
#ifdef NEW_CALLEE
	kept = malloc(7);
#endif
	keep(1);
	depth = depth;
}

#ifndef ELEMENT
#define ELEMENT int
#endif
#ifndef DEPTH
#define DEPTH 1
#endif

static void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		kept = malloc(3);
	depth = levels;
}

int main()
{
	static History<ELEMENT> *history = new History<ELEMENT>;
#ifdef EARLIER_LAMBDA
	[] { depth = 0; }();
#endif
	auto record = [] {
		history->add(1);
		depth = 0;
	};

	record();
	Arm().update();
	descend(DEPTH + depth);
#ifndef FIXED
	vendor_poll();
#endif
#ifdef NEW_CALLER
	keep(2);
#endif
	return 0;
}
