// SPDX-License-Identifier: MIT
/* Delays and periods on the monotonic clock. */
#include <errno.h>
#include <mark/delay.h>

#include "core/error.h"
#include "core/futex.h"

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

int mark_period_init(struct mark_period *period, int64_t ns)
{
	*period = (struct mark_period){ ns > 0 ? ns : 0, mark_clock() };
	if (ns <= 0)
		return mark_fail(EINVAL,
				 "a period must be above 0, not %lld ns",
				 (long long)ns);
	return 0;
}

/* Moves to the last cycle that has come due. Returns how many periods on that is. */
static uint64_t catch_up(struct mark_period *period)
{
	const uint64_t now = mark_clock();
	const uint64_t passed = now > period->start_ns ?
					(now - period->start_ns) / period->ns :
					0;

	period->start_ns += passed * period->ns;
	return passed;
}

uint64_t mark_period_wait(struct mark_period *period)
{
	uint64_t missed;

	if (!period->ns)
		mark_die(
			"a period is 0: its mark_period_init() failed or never ran");
	missed = catch_up(period);
	period->start_ns += period->ns;
	mark_delay_until(period->start_ns);
	return missed + catch_up(period);
}
