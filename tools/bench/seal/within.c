// SPDX-License-Identifier: MIT
/* seal-within WORKLOAD WHO UNIT: the cost of one call of an empty callback. */
#include <sys/param.h>

#include "bench.h"

#define CALLS 200

static __attribute__((noipa, patchable_function_entry(5))) void callback(void)
{
	bench_keep(0);
}

int main(int argc, char **argv)
{
	uint64_t best = UINT64_MAX;

	if (argc != 4)
		return 1;
	for (int round = 0; round < 10; round++) {
		uint64_t start = bench_now_ns();

		for (int call = 0; call < CALLS; call++)
			callback();
		best = MIN(best, bench_now_ns() - start);
	}
	bench_report("within", argv[1], argv[2], argv[3], (double)best / CALLS);
	return 0;
}
