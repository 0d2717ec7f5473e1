// SPDX-License-Identifier: MIT
/* An echo whose callback logs when it clips, and a few blocks to drive it. */
#include <mark/rt.h>
#include <stdio.h>

#define BLOCK 64

static float memory[BLOCK];

static void process(float *samples)
{
	MARK_RT_SCOPE;

	for (int at = 0; at < BLOCK; at++) {
		memory[at] = samples[at] + memory[at] / 2;
		samples[at] = memory[at];
	}
	if (samples[0] > 1)
		printf("clipped at %.2f\n", samples[0]);
}

int main(void)
{
	puts("start");
	for (int block = 0; block < 4; block++) {
		float samples[BLOCK] = { 0.6f };

		process(samples);
	}
	return 0;
}
