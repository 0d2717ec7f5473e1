/* SPDX-License-Identifier: GPL-2.0-only */
/* What every sensor first finds out about the monitored thread that it runs in. */
#ifndef MARKPOOL_MONITOR_SENSING_H
#define MARKPOOL_MONITOR_SENSING_H

#include <common/event.h>

#include "monitor.h"

/**
 * struct markpool_sensing - One event of the current thread's
 * @monitor: The monitor.
 * @member: The thread's entry.
 * @view: Its process's view, or zeroes. Not set if the monitor has a selector.
 * @event: The event.
 * @now: Its time.
 * @tid: The thread's id, as it knows it.
 * @bypass: The thread is doing the checker's work.
 * @frames: Its stack, once that is unwound.
 * @depth: The stack's depth, or 0 until then.
 *
 * Interrupts and page faults stay off for as long as one is used.
 */
struct markpool_sensing {
	struct markpool_monitor_state *monitor;
	struct markpool_member *member;
	struct markpool_view view;
	struct markpool_event event;
	u64 now;
	u32 tid;
	bool bypass;
	u64 *frames;
	unsigned int depth;
};

bool markpool_sensing_has_access(const struct markpool_member *member);

/*
 * Whether a sensor may look at the current thread, whose entry is @member. That
 * lasts a little longer than its address space, and than its owner's access.
 */
static inline bool markpool_may_sense(const struct markpool_member *member)
{
	return current->mm && !current->in_execve &&
	       (!markpool_has_selector(member) ||
		markpool_sensing_has_access(member));
}

bool markpool_sensing_begin(struct markpool_sensing *sensing,
			    struct markpool_member *member,
			    enum markpool_event_kind kind);
void markpool_sensing_unwind(struct markpool_sensing *sensing, unsigned int max,
			     bool in_kernel);

#endif /* MARKPOOL_MONITOR_SENSING_H */
