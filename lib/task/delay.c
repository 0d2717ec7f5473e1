// SPDX-License-Identifier: MIT
/* Delays on the monotonic clock. */
#include <errno.h>
#include <mark/delay.h>

#include "task/timespec.h"

uint64_t mark_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void mark_delay_until(uint64_t deadline_ns)
{
	struct timespec deadline = mark_timespec(deadline_ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline,
			       NULL) == EINTR)
		;
}

void mark_delay(int64_t ns)
{
	if (ns > 0)
		mark_delay_until(mark_clock() + ns);
}
