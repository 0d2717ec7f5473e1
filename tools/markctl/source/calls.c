// SPDX-License-Identifier: MIT
/* How long the calls of scopes took. */
#include "source/calls.h"

#include <common/scope.h>

/* The program can write to its record, and no sum may overflow. */
#define MOST_CALLS (1ULL << 40)

static uint64_t now_ns(void)
{
	return g_get_monotonic_time() * 1000;
}

void call_times_init(struct call_times *times)
{
	*times = (struct call_times){ .start_ticks = markpool_ticks(),
				      .start_ns = now_ns() };
}

void call_times_add(struct call_times *times,
		    const struct markpool_slots *slots)
{
	for (int table = 0; table < MARKPOOL_DURATION_TABLES; table++)
		for (int at = 0; at < MARKPOOL_DURATIONS; at++)
			times->durations[at] +=
				MIN(slots->durations[table][at], MOST_CALLS);
}

uint64_t call_times_ns(const struct call_times *times, uint64_t ticks)
{
	uint64_t now = markpool_ticks();
	double rate = (double)(now_ns() - times->start_ns) /
		      (double)(now - times->start_ticks);

	if (!ticks || now <= times->start_ticks)
		return 0;
	return (uint64_t)CLAMP((double)ticks * rate, 1, 0x1p62);
}

void call_times_describe(const struct call_times *times, struct run *run)
{
	uint64_t total = 0, below = 0;
	unsigned int median = 0;

	for (int at = 0; at < MARKPOOL_DURATIONS; at++)
		total += times->durations[at];
	if (!total || times->disturbed)
		return;
	while ((below += times->durations[median]) < total - total / 2)
		median++;
	run->longest_call_ns = call_times_ns(times, times->longest);
	run->median_call_ns =
		MIN(call_times_ns(times, markpool_duration_of(median)),
		    run->longest_call_ns);
}
