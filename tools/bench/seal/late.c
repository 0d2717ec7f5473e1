// SPDX-License-Identifier: MIT
/* seal-late WHO: times malloc and free under whatever is recording them. */
#include <stdlib.h>

#include "bench.h"

#define ALLOCATIONS 16384

struct workload {
	const char *name;
	int chain; /* frames that all its stacks share */
	int forks; /* frames that each double the number of stacks */
	bool shuffled; /* whether they come in no order, rather than in a cycle */
};

static __attribute__((noinline)) void allocate(int chain, int forks,
					       uint32_t path)
{
	if (chain) {
		allocate(chain - 1, forks, path);
	} else if (!forks) {
		char *block = malloc(48);

		bench_keep(block);
		free(block);
	} else if (path % 2) {
		allocate(0, forks - 1, path / 2);
		bench_keep(forks);
	} else {
		allocate(0, forks - 1, path / 2);
	}
	bench_keep(chain);
}

static double time_one(const struct workload *workload)
{
	uint64_t start = bench_now_ns();

	for (uint32_t done = 0; done < ALLOCATIONS; done++)
		allocate(workload->chain, workload->forks,
			 workload->shuffled ? (uint32_t)lrand48() : done);
	return (double)(bench_now_ns() - start) / ALLOCATIONS;
}

int main(int argc, char **argv)
{
	static const struct workload workloads[] = {
		{ "one shallow stack", 0, 0, false },
		{ "one deep stack", 40, 0, false },
		{ "512 stacks in a cycle", 0, 9, false },
		{ "512 stacks shuffled", 0, 9, true },
	};

	if (argc != 2)
		return 2;
	for (size_t at = 0; at < BENCH_COUNT(workloads); at++) {
		time_one(&workloads[at]);
		bench_report("late", workloads[at].name, argv[1], "ns",
			     time_one(&workloads[at]));
	}
	return 0;
}
