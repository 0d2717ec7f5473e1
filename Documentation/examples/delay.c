// SPDX-License-Identifier: MIT
/* A loop of 1 kHz that does not drift. */
#include <stdio.h>

#include <mark.h>

int main(void)
{
	uint64_t deadline = mark_clock();
	int early = 0;

	for (int cycle = 0; cycle < 20; cycle++) {
		deadline += 1000000;
		mark_delay_until(deadline);
		early += mark_clock() < deadline;
	}
	printf("%d cycles began early\n", early);
	return 0;
}
