/* SPDX-License-Identifier: GPL-2.0-only */
/* What property tests share: a seeded generator, and how long to go on. */
#ifndef SELFTESTS_SEEDED_H
#define SELFTESTS_SEEDED_H

#include <stdint.h>
#include <stdlib.h>

/* SplitMix64. Any @state is a good seed. */
static inline uint64_t seeded_next(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static inline uint64_t seeded_below(uint64_t *state, uint64_t bound)
{
	return seeded_next(state) % bound;
}

/* Below 2 to the power @bits, with each magnitude as likely as the next. */
static inline uint64_t seeded_size(uint64_t *state, unsigned int bits)
{
	return seeded_below(state, (uint64_t)2 << seeded_below(state, bits));
}

/* @quick under "make test", and @stress under "make stress". */
static inline uint64_t seeded_rounds(uint64_t quick, uint64_t stress)
{
	const char *text = getenv("MARK_STRESS");

	return text && *text == '1' ? stress : quick;
}

#endif /* SELFTESTS_SEEDED_H */
