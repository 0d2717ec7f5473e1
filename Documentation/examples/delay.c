// SPDX-License-Identifier: MIT
/* A loop of 1 kHz that does not drift. */
#include <stdio.h>

#include <mark.h>

int main(void)
{
	struct mark_period period;
	int early = 0;

	mark_period_init(&period, 1000000);
	for (uint64_t tick = 0; tick < 20;) {
		tick += 1 + mark_period_wait(&period);
		early += mark_clock() < period.start_ns;
	}
	printf("%d cycles began early\n", early);
	return 0;
}
