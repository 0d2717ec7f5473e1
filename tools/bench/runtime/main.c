// SPDX-License-Identifier: MIT
/* Exceptions, the secondary stack and alloca, beside their peers. */
#include <math.h>
#include <stdio.h>

#include "contestants.h"

#define CONTESTANTS_MAX 6
#define BATCH_NS 100000
#define BATCHES 25

struct contestant {
	const char *who;
	operation_fn *operation;
};

/* @baseline, if set, is timed too and taken off. */
struct contest {
	const char *measure;
	const char *unit;
	int arguments[3];
	operation_fn *baseline;
	struct contestant contestants[CONTESTANTS_MAX];
};

struct trial {
	operation_fn *operation;
	const struct contest *contest;
	int argument;
};

NOINLINE void bench_consume(void *pointer)
{
	bench_keep(pointer);
}

static NOINLINE double time_batch(operation_fn *operation, int argument,
				  long calls)
{
	uint64_t start = bench_now_ns();

	for (long i = 0; i < calls; i++)
		operation(argument);
	return (double)(bench_now_ns() - start) / calls;
}

/* The best of a few batches, so that a difference of two means something. */
static double time_call(operation_fn *operation, int argument)
{
	long calls = BATCH_NS / time_batch(operation, argument, 2) + 1;
	double best = INFINITY;

	for (int i = 0; i < BATCHES; i++)
		best = fmin(best, time_batch(operation, argument, calls));
	return best;
}

static double run(const void *input)
{
	const struct trial *trial = input;
	double ns = time_call(trial->operation, trial->argument);

	if (trial->contest->baseline)
		ns -= time_call(trial->contest->baseline, trial->argument);
	/* Below this, a difference is the clock's and not the code's. */
	return fmax(ns / ROUNDS, 0.05);
}

static void hold(const struct contest *contest, int argument)
{
	struct bench_case cases[CONTESTANTS_MAX];
	struct trial trials[CONTESTANTS_MAX];
	char workload[32];
	size_t count = 0;

	for (size_t i = 0; i < CONTESTANTS_MAX; i++) {
		const struct contestant *next = &contest->contestants[i];

		if (!next->operation)
			continue;
		trials[count] =
			(struct trial){ next->operation, contest, argument };
		cases[count] =
			(struct bench_case){ next->who, run, &trials[count] };
		count++;
	}
	snprintf(workload, sizeof(workload), "%s %d", contest->unit, argument);
	bench_compare(contest->measure, workload, "ns", cases, count);
}

static const struct contest contests[] = {
	{ "raise",
	  "depth",
	  { 1, 10, 100 },
	  NULL,
	  { { "markpool", ours_raise },
	    { "then return", ours_raise_returning },
	    { "formatted", ours_raise_formatted },
	    { "g++", cxx_raise },
	    { "GNAT", gnat_raise },
	    { "CException", cexception_raise } } },
	{ "cleanup",
	  "depth",
	  { 1, 10, 100 },
	  NULL,
	  { { "markpool", ours_cleanup },
	    { "g++", cxx_cleanup },
	    { "GNAT", gnat_cleanup },
	    { "CException", cexception_cleanup } } },
	{ "try",
	  "depth",
	  { 1 },
	  bare_call,
	  { { "markpool", ours_try },
	    { "g++", cxx_try },
	    { "GNAT", gnat_try },
	    { "CException", cexception_try } } },
	{ "result",
	  "bytes",
	  { 24, 4000 },
	  NULL,
	  { { "markpool", ours_result },
	    { "GNAT", gnat_result },
	    { "malloc", malloc_result } } },
	{ "alloca",
	  "bytes",
	  { 24, 4000 },
	  NULL,
	  { { "MARK_FRAME", ours_scoped_alloca },
	    { "hooks", ours_hooked_alloca },
	    { "builtin", builtin_alloca },
	    { "libiberty", libiberty_alloca } } },
};

int main(void)
{
	adainit();
	for (size_t i = 0; i < BENCH_COUNT(contests); i++)
		for (size_t j = 0; j < 3 && contests[i].arguments[j]; j++)
			hold(&contests[i], contests[i].arguments[j]);
	return 0;
}
