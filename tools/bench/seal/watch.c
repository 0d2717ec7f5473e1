// SPDX-License-Identifier: MIT
/*
 * seal-watch malloc WORKLOAD WHO: times heap calls on a thread that is not checked.
 * seal-watch dlopen DIRECTORY COUNT: loads 0.so, 1.so and so on from there.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define PAIRS 2000000
#define LIVE 4096

/* Frees and replaces one of @live blocks, of up to @most bytes, again and again. */
static double time_pairs(uint32_t live, uint32_t most)
{
	static char *blocks[LIVE];
	uint64_t start = bench_now_ns();
	uint32_t random = 1;

	for (int done = 0; done < PAIRS; done++) {
		char **block;

		random = random * 1664525 + 1013904223;
		block = &blocks[(random >> 8) & (live - 1)];
		free(*block);
		*block = malloc(((random >> 22) & (most - 1)) + 1);
		**block = 1;
	}
	return (double)(bench_now_ns() - start) / PAIRS;
}

static void time_heap(const char *allocator, const char *who)
{
	char workload[64];

	snprintf(workload, sizeof(workload), "%s, one block", allocator);
	bench_report("unchecked", workload, who, "ns", time_pairs(1, 16));
	snprintf(workload, sizeof(workload), "%s, mixed", allocator);
	bench_report("unchecked", workload, who, "ns", time_pairs(LIVE, 1024));
}

static int load_all(const char *directory, long count)
{
	char path[4096];

	for (long at = 0; at < count; at++) {
		snprintf(path, sizeof(path), "%s/%ld.so", directory, at);
		if (!dlopen(path, RTLD_NOW))
			return 1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;
	if (!strcmp(argv[1], "dlopen"))
		return load_all(argv[2], strtol(argv[3], NULL, 10));
	time_heap(argv[2], argv[3]);
	return 0;
}
