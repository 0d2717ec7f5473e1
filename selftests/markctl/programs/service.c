// SPDX-License-Identifier: GPL-2.0-only
/* service [NAME]: makes five heap calls, takes the name, and loops until killed. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static void *volatile block;

int main(int argc, char **argv)
{
	struct timespec tick;

	for (int i = 0; i < 5; i++)
		block = malloc(100);
	if (argc > 1)
		prctl(PR_SET_NAME, argv[1]);
	clock_gettime(CLOCK_MONOTONIC, &tick);
	for (;;) {
		tick.tv_nsec += 10000000;
		tick.tv_sec += tick.tv_nsec / 1000000000;
		tick.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &tick, NULL);
	}
}
