/* SPDX-License-Identifier: MIT */
/* A histogram of durations, of a fixed size, from which quantiles are within 1%. */
#ifndef MARKCTL_CYCLES_DURATIONS_H
#define MARKCTL_CYCLES_DURATIONS_H

#include "loop.h"

/* A bucket is a duration's leading bit's place, and so many bits after it. */
#define DURATION_BITS 7
#define DURATION_BUCKETS ((64 - DURATION_BITS + 1) << DURATION_BITS)

struct durations {
	uint64_t count;
	uint64_t total_ns;
	uint64_t worst_ns;
	struct {
		uint64_t count;
		uint64_t total_ns;
	} buckets[DURATION_BUCKETS];
};

void durations_add(struct durations *durations, uint64_t ns);

/* 0 if there are none. */
uint64_t durations_median(const struct durations *durations);

void durations_describe(const struct durations *durations,
			struct distribution *distribution);

#endif /* MARKCTL_CYCLES_DURATIONS_H */
