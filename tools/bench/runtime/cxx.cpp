// SPDX-License-Identifier: MIT
/* The contestants of g++. */
#include "contestants.h"

struct failure {
};

struct cleanup {
	~cleanup()
	{
		bench_consume(nullptr);
	}
};

static NOINLINE void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else if (depth)
		throw failure();
	bench_keep(depth);
}

void cxx_raise(int depth)
{
	for (int i = 0; i < ROUNDS; i++) {
		try {
			descend(depth);
		} catch (const failure &) {
		}
	}
}

static NOINLINE void descend_cleaning(int depth)
{
	cleanup guard;

	if (depth > 1)
		descend_cleaning(depth - 1);
	else if (depth)
		throw failure();
}

void cxx_cleanup(int depth)
{
	for (int i = 0; i < ROUNDS; i++) {
		try {
			descend_cleaning(depth);
		} catch (const failure &) {
		}
	}
}

void cxx_try(int)
{
	for (int i = 0; i < ROUNDS; i++) {
		try {
			bench_consume(nullptr);
		} catch (const failure &) {
		}
	}
}
