/* SPDX-License-Identifier: GPL-2.0-only */
/* What a monitor does in the place of a process that knows nothing of it. */
#ifndef MARKPOOL_MONITOR_SELECTOR_H
#define MARKPOOL_MONITOR_SELECTOR_H

#include <linux/markpool_monitor.h>

#include "../profile/threads.h"
#include "members.h"

struct markpool_monitor_state;
struct markpool_profile;

/**
 * struct markpool_selector - The part of a monitor for %MARKPOOL_MONITOR_RUNNING
 * @profile: The target's, which has its tables and the owner's access. It lasts
 *	for a grace period after the members have gone. NULL without that flag.
 * @shared: The owner's &struct markpool_selection, of which only the ranges are
 *	read after the start.
 * @rule: A copy of the rest.
 * @checks: In the findings: one for each thread slot.
 * @nr_checks: How many checks have begun. The search for a slot starts there.
 */
struct markpool_selector {
	struct markpool_profile *profile;
	struct markpool_buffer shared;
	struct markpool_selection_rule rule;
	struct markpool_check *checks;
	atomic_t nr_checks;
};

/*
 * Call this when @task gets a CPU. If it has lost its real-time policy
 * meanwhile, another task took that away, and it is still checked as real-time
 * code.
 */
static inline void markpool_selector_resume(struct markpool_member *member,
					    const struct task_struct *task)
{
	if (member->choice.realtime && !markpool_has_realtime_policy(task))
		member->choice.demoted = true;
}

int markpool_selector_init(struct markpool_monitor_state *monitor, u64 address);
int markpool_selector_adopt(struct markpool_monitor_state *monitor);
u32 markpool_selector_review(struct markpool_member *member, u64 now);
void markpool_selector_end(struct markpool_member *member, u32 flags);
bool markpool_selector_allows(const struct markpool_selector *selector,
			      const u64 *frames, unsigned int depth,
			      enum markpool_event_kind kind);

#endif /* MARKPOOL_MONITOR_SELECTOR_H */
