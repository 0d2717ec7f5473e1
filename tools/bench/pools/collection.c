// SPDX-License-Identifier: MIT
/* Filling and leaving a collection, beside talloc and GNAT. */
#include <talloc.h>

#include <mark.h>

#include "bench.h"
#include "pools.h"

#define OBJECTS 10000
#define BATCHES 20

struct node {
	long data[6];
};

struct contest {
	void (*fill)(const struct contest *contest, uint64_t *filled_ns);
	unsigned int flags;
	bool finalizes;
	bool times_filling;
};

static long finalized;

static void finalize(void *object)
{
	finalized++;
}

static int destruct(struct node *node)
{
	finalize(node);
	return 0;
}

static void fill_ours(const struct contest *contest, uint64_t *filled_ns)
{
	MARK_COLLECTION(nodes, .flags = contest->flags,
			.finalize = contest->finalizes ? finalize : NULL);

	for (int i = 0; i < OBJECTS; i++)
		bench_keep(mark_new(nodes, struct node));
	*filled_ns = bench_now_ns();
}

static void fill_talloc(const struct contest *contest, uint64_t *filled_ns)
{
	TALLOC_CTX *nodes = talloc_new(NULL);

	for (int i = 0; i < OBJECTS; i++) {
		struct node *node = talloc(nodes, struct node);

		if (contest->finalizes)
			talloc_set_destructor(node, destruct);
	}
	*filled_ns = bench_now_ns();
	talloc_free(nodes);
}

static double run_here(const void *input)
{
	const struct contest *contest = input;
	uint64_t total = 0;

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t start = bench_now_ns(), filled;

		contest->fill(contest, &filled);
		total += contest->times_filling ? filled - start :
						  bench_now_ns() - filled;
	}
	return total / 1e3 / BATCHES;
}

static double run_gnat(const void *input)
{
	return bench_figure_of(*(const bool *)input ?
				       "$O/bench/leave controlled" :
				       "$O/bench/leave");
}

static void compare(const char *measure, bool finalizes, bool filling)
{
	const struct contest contests[] = {
		{ fill_ours, 0, finalizes, filling },
		{ fill_ours, MARK_POOL_LOCAL, finalizes, filling },
		{ fill_talloc, 0, finalizes, filling },
	};
	const struct bench_case cases[] = {
		{ "shared", run_here, &contests[0] },
		{ "local", run_here, &contests[1] },
		{ "talloc", run_here, &contests[2] },
		{ "GNAT", run_gnat, &finalizes },
	};

	bench_compare(measure, finalizes ? "finalised" : "plain", "us", cases,
		      BENCH_COUNT(cases) - filling);
}

void bench_collections(void)
{
	for (int finalizes = 0; finalizes < 2; finalizes++) {
		compare("leave", finalizes, false);
		compare("fill", finalizes, true);
	}
}
