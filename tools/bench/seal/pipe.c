// SPDX-License-Identifier: MIT
/*
 * Prints the cost of a byte's round trip between two processes that nobody checks.
 * For a guest with one CPU, in which a nanosecond is an instruction.
 */
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench.h"

#define TRIPS 2000

int main(void)
{
	uint64_t best = UINT64_MAX;
	int there[2], back[2];
	char byte = 0;

	if (pipe(there) || pipe(back))
		return 1;
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 &&
		       write(back[1], &byte, 1) == 1)
			;
		return 0;
	}
	/* A hundred trips take in each order in which the two may be woken. */
	for (int hundred = 0; hundred < TRIPS / 100; hundred++) {
		uint64_t start = bench_now_ns();

		for (int trip = 0; trip < 100; trip++)
			if (write(there[1], &byte, 1) != 1 ||
			    read(back[0], &byte, 1) != 1)
				return 1;
		best = MIN(best, bench_now_ns() - start);
	}
	printf("%d\n", (int)(best / 100));
	return 0;
}
