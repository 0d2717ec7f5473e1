/* SPDX-License-Identifier: GPL-2.0-only */
/* The watch's state, and the handlers that record faults and blocking by it. */
#ifndef MARKPOOL_PROFILE_WATCHER_H
#define MARKPOOL_PROFILE_WATCHER_H

#include <linux/irq_work.h>

#include "../monitor/abort.h"
#include "events.h"
#include "threads.h"

/**
 * struct markpool_watcher - The watch on one process
 * @profile: Where it records.
 * @phase: The process's enum markpool_phase.
 * @by_policy: The flags of a call with %MARKPOOL_WATCH_REALTIME, or 0.
 * @aborts: Sends the traps of such a call.
 * @node: In the hash by which a fault finds it.
 * @joined: Every CPU's faults come to it.
 * @switches: The events by which it finds blocking, if it does.
 * @traps: The traps that are set, under the process's lock.
 * @trapped: A late fault has met a trap, so the program is on its way down.
 * @killer: Ends a process that would not hear a trap.
 * @explained: The sum of what has been added to the threads' counts of faults.
 * @threads: Each thread's own phase and count of faults.
 */
struct markpool_watcher {
	struct markpool_profile *profile;
	u32 phase;
	u32 by_policy;
	struct markpool_aborts aborts;
	struct hlist_node node;
	bool joined;
	struct markpool_events switches;
	struct list_head traps;
	int trapped;
	struct irq_work killer;
	atomic_t explained;
	struct markpool_threads threads;
};

void markpool_watcher_init(struct markpool_watcher *watcher,
			   struct markpool_profile *profile);
void markpool_watcher_settle(struct markpool_watcher *watcher);
void markpool_watcher_on_fault(struct markpool_watcher *watcher,
			       const struct perf_event *event,
			       const struct perf_sample_data *data,
			       struct pt_regs *regs);
void markpool_watcher_on_trap(struct perf_event *event,
			      struct perf_sample_data *data,
			      struct pt_regs *regs);

#endif /* MARKPOOL_PROFILE_WATCHER_H */
