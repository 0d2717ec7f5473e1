// SPDX-License-Identifier: MIT
/* seal-late WHO: times malloc and free under whatever is recording them. */
#include <stdlib.h>

#include "bench.h"

#define ALLOCATIONS 16384

struct workload {
	const char *name;
	int chain; /* frames that all its stacks share */
	int forks; /* frames that each double the number of stacks */
};

static __attribute__((noinline)) void allocate(int chain, int forks)
{
	if (chain) {
		allocate(chain - 1, forks);
	} else if (forks) {
		allocate(0, forks - 1);
		bench_keep(forks);
		allocate(0, forks - 1);
	} else {
		char *block = malloc(48);

		bench_keep(block);
		free(block);
	}
	bench_keep(chain);
}

static double time_one(const struct workload *workload)
{
	uint64_t start = bench_now_ns();

	for (int done = 0; done < ALLOCATIONS; done += 1 << workload->forks)
		allocate(workload->chain, workload->forks);
	return (double)(bench_now_ns() - start) / ALLOCATIONS;
}

int main(int argc, char **argv)
{
	static const struct workload workloads[] = {
		{ "shallow", 0, 0 },
		{ "deep", 40, 0 },
		{ "1024-stacks", 0, 10 },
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
