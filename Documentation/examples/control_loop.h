/* SPDX-License-Identifier: MIT */
/* A 1 kHz loop that steers a simulated motor. Its filter is yet to be written. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WINDOW 255
#define CYCLES 4000

/* The median of the last WINDOW readings. */
static double filter(double reading);

static void wait_for_tick(struct timespec *tick)
{
	tick->tv_nsec += 1000000;
	tick->tv_sec += tick->tv_nsec / 1000000000;
	tick->tv_nsec %= 1000000000;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, tick, NULL);
}

int main(void)
{
	const double target = 100;
	struct timespec tick;
	double speed = 0;

	printf("target %.0f rpm\n", target);
	clock_gettime(CLOCK_MONOTONIC, &tick);
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		double glitch = cycle % 50 ? 0 : 500;

		speed += 0.003 * (target - filter(speed + glitch));
		wait_for_tick(&tick);
	}
	printf("speed %.0f rpm\n", speed);
	return 0;
}
