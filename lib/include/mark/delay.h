/* SPDX-License-Identifier: MIT */
/* Delays on the monotonic clock. */
#ifndef MARK_DELAY_H
#define MARK_DELAY_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/* A deadline that never comes, or a delay that never ends. */
#define MARK_FOREVER ((uint64_t)INT64_MAX)

/**
 * mark_clock() - Read the clock that deadlines refer to
 *
 * Return: CLOCK_MONOTONIC, in nanoseconds.
 */
uint64_t mark_clock(void);

/**
 * mark_delay_until() - Sleep until a time
 * @deadline_ns: A value of mark_clock(). One in the past returns at once.
 *
 * Never returns early, whatever signals arrive. A loop that adds its period to
 * the last deadline does not drift.
 */
void mark_delay_until(uint64_t deadline_ns);

/**
 * mark_delay() - Sleep for at least a while
 * @ns: How long. Zero or less returns at once.
 */
void mark_delay(int64_t ns);

MARK_END_DECLS

#endif /* MARK_DELAY_H */
