// SPDX-License-Identifier: MIT
/* A histogram of durations, of a fixed size. */
#include "cycles/durations.h"

#define STEPS (1U << DURATION_BITS)

void durations_add(struct durations *durations, uint64_t ns)
{
	unsigned int shift = 63 - DURATION_BITS - __builtin_clzll(ns | STEPS);
	unsigned int index = shift * STEPS + (ns >> shift);

	durations->buckets[index].count++;
	durations->buckets[index].total_ns += ns;
	durations->count++;
	durations->total_ns += ns;
	durations->worst_ns = MAX(durations->worst_ns, ns);
}

static struct bucket bucket_at(const struct durations *durations,
			       unsigned int index)
{
	unsigned int shift = index < STEPS ? 0 : index / STEPS - 1;
	uint64_t ns = (uint64_t)(index - shift * STEPS) << shift;

	return (struct bucket){ ns, ns + (1ULL << shift),
				durations->buckets[index].count };
}

/* The duration that only one in @rarity exceeds. */
static uint64_t quantile(const struct durations *durations, uint64_t rarity)
{
	uint64_t wanted = durations->count - durations->count / rarity,
		 seen = 0;
	unsigned int index = 0;

	if (wanted == durations->count)
		return durations->worst_ns;
	while ((seen += durations->buckets[index].count) < wanted)
		index++;
	/* The mean of a bucket is exact for a period that never varies. */
	return durations->buckets[index].total_ns /
	       durations->buckets[index].count;
}

uint64_t durations_median(const struct durations *durations)
{
	return quantile(durations, 2);
}

void durations_describe(const struct durations *durations,
			struct distribution *distribution)
{
	distribution->median_ns = durations_median(durations);
	distribution->p999_ns = quantile(durations, 1000);
	distribution->worst_ns = durations->worst_ns;
	distribution->total_ns = durations->total_ns;
	for (unsigned int index = 0; index < DURATION_BUCKETS; index++) {
		const struct bucket bucket = bucket_at(durations, index);

		if (bucket.count)
			g_array_append_vals(distribution->buckets, &bucket, 1);
	}
}
