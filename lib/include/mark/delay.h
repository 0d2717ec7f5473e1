/* SPDX-License-Identifier: MIT */
/* Delays and periods on the monotonic clock. */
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

/**
 * struct mark_period - The timetable of a periodic loop
 * @ns: The period.
 * @start_ns: When the present cycle was due, as a value of mark_clock(). It only
 *	ever advances by whole periods.
 */
struct mark_period {
	uint64_t ns;
	uint64_t start_ns;
};

/**
 * mark_period_init() - Start a timetable, with a cycle that is due now
 * @period: Where. It needs no destroying.
 * @ns: The period.
 *
 * Return: 0, or -EINVAL if @ns is 0 or less.
 */
int mark_period_init(struct mark_period *period, int64_t ns);

/**
 * mark_period_wait() - End a cycle, and sleep until the next is due
 * @period: The timetable.
 *
 * A cycle whose time has passed is skipped, so a late loop never runs a burst of
 * cycles to catch up. Each call therefore sleeps, and that is how markctl tells
 * one cycle from the next, however long they take.
 *
 * Return: How many cycles were skipped, because the last one ran into their time
 * or the thread woke late. It is 0 while the loop keeps up.
 */
uint64_t mark_period_wait(struct mark_period *period);

MARK_END_DECLS

#endif /* MARK_DELAY_H */
