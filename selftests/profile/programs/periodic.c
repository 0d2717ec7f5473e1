// SPDX-License-Identifier: GPL-2.0-only
/*
 * periodic poll|sleep HZ PHASE CYCLES: a loop at the sampling rate, which starts
 * PHASE percent into a period and spends three times as long in g() as in f().
 * It either fills its period, or works for 40% of it and sleeps.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include <mark/profile.h>

#include "../spin.h"

static inline __attribute__((always_inline)) void poll_until(uint64_t end)
{
	while (clock_ns(CLOCK_MONOTONIC) < end)
		spin_turns(50);
}

NAMED(f, uint64_t end)
{
	poll_until(end);
}

NAMED(g, uint64_t end)
{
	poll_until(end + 1);
}

static uint64_t sleep_until(uint64_t end)
{
	struct timespec time = { end / (1000 * MS), end % (1000 * MS) };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	return clock_ns(CLOCK_MONOTONIC);
}

int main(int argc, char **argv)
{
	uint64_t hz, period, work, cycle;
	bool sleeps;

	if (argc != 5)
		return 2;
	sleeps = !strcmp(argv[1], "sleep");
	hz = strtoul(argv[2], NULL, 10);
	period = 1000 * MS / hz;
	work = sleeps ? period * 4 / 10 : period;
	prctl(PR_SET_TIMERSLACK, 1);
	if (mark_profile_start(hz))
		return 1;

	cycle = clock_ns(CLOCK_MONOTONIC) +
		period * strtoul(argv[3], NULL, 10) / 100;
	poll_until(cycle);
	for (uint64_t i = strtoul(argv[4], NULL, 10); i; i--, cycle += period) {
		uint64_t start = sleeps ? sleep_until(cycle) : cycle;

		f(start + work / 4);
		g(start + work);
	}
	return 0;
}
