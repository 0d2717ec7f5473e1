/* SPDX-License-Identifier: GPL-2.0-only */
/* A monitor: what a process and its descendants have the kernel do. */
#ifndef MARKPOOL_MONITOR_MONITOR_H
#define MARKPOOL_MONITOR_MONITOR_H

#include <linux/markpool_monitor.h>
#include <linux/workqueue.h>

#include "../call.h"
#include "../profile/profile.h"
#include "abort.h"
#include "buffer.h"
#include "members.h"
#include "selector.h"
#include "view.h"

/**
 * struct markpool_monitor_state - What MARKPOOL_IOC_MONITOR sets up
 * @flags: As it was given them, like @view and @local_offset.
 * @view: The user address of each process's &struct markpool_view.
 * @local_offset: From a thread pointer to the &struct markpool_local.
 * @slots: The owner's &struct markpool_slots, which anyone may be changing.
 * @findings: The &struct markpool_findings and the trees. Only we write there.
 * @trees: The trees, by &enum markpool_monitor_tree.
 * @recorder: What it tells of real-time code's time, or NULL.
 * @source: By which that knows it.
 * @pid_ns: The owner's PID namespace.
 * @execs_lock: Guards the ring of execs in @findings. Nothing nests inside it.
 * @members: The tasks that it follows.
 * @selector: For %MARKPOOL_MONITOR_RUNNING.
 * @aborts: For %MARKPOOL_MONITOR_ABORT.
 * @has_events: It has called markpool_fault_events_get().
 * @probes: What markpool_probes_get() has given it.
 * @burial: Frees it, a grace period after its members have gone.
 * @hints: For the unwinder.
 *
 * It belongs to its target's descriptor. All that the handlers and the probes
 * use is set before they can find it, and stays until @burial.
 */
struct markpool_monitor_state {
	u32 flags;
	u64 view;
	s64 local_offset;
	struct markpool_buffer slots;
	struct markpool_buffer findings;
	struct markpool_tree *trees[MARKPOOL_NR_TREES];
	struct markpool_recorder_state *recorder;
	u32 source;
	struct pid_namespace *pid_ns;
	raw_spinlock_t execs_lock;
	struct markpool_members members;
	struct markpool_selector selector;
	struct markpool_aborts aborts;
	bool has_events;
	unsigned long probes;
	struct rcu_work burial;
	struct markpool_hints hints;
};

static inline struct markpool_monitor_state *
markpool_monitor_of(const struct markpool_member *member)
{
	return container_of(member->members, struct markpool_monitor_state,
			    members);
}

static inline bool markpool_has_selector(const struct markpool_member *member)
{
	return markpool_monitor_of(member)->selector.profile;
}

/* Whether the owner of @member's monitor is known to have lost its access. */
static inline bool markpool_is_revoked(const struct markpool_member *member)
{
	const struct markpool_profile *profile =
		markpool_monitor_of(member)->selector.profile;

	return profile && READ_ONCE(profile->access->revoked);
}

int markpool_ioctl_monitor(struct markpool_call *call);
void markpool_monitor_destroy(struct markpool_monitor_state *monitor);
int markpool_monitors_init(void);
void markpool_monitors_exit(void);

#endif /* MARKPOOL_MONITOR_MONITOR_H */
