/* SPDX-License-Identifier: MIT */
/* How long the calls of scopes took. */
#ifndef MARKCTL_SOURCE_CALLS_H
#define MARKCTL_SOURCE_CALLS_H

#include <linux/markpool_monitor.h>

#include "model.h"

/* In the unit of markpool_ticks(), for all the programs of a run. */
struct call_times {
	uint64_t durations[MARKPOOL_DURATIONS];
	uint64_t longest;
	uint64_t start_ticks;
	uint64_t start_ns;
	bool disturbed; /* whether a tracer has stopped some call */
};

/* Starts to measure the rate of the clock. */
void call_times_init(struct call_times *times);

/* Adds the calls of a program whose record is about to go. */
void call_times_add(struct call_times *times,
		    const struct markpool_slots *slots);

/* Converts @ticks to nanoseconds, at the rate that has been measured so far. */
uint64_t call_times_ns(const struct call_times *times, uint64_t ticks);

/* Gives @run its median and longest call, if any was timed. */
void call_times_describe(const struct call_times *times, struct run *run);

#endif /* MARKCTL_SOURCE_CALLS_H */
