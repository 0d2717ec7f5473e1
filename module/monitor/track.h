/* SPDX-License-Identifier: GPL-2.0-only */
/* Which members a recorder hears of, and the steps that all its probes share. */
#ifndef MARKPOOL_MONITOR_TRACK_H
#define MARKPOOL_MONITOR_TRACK_H

#include <linux/ktime.h>

#include "../limits.h"
#include "recorder.h"
#include "sensing.h"

/* The recorder of @member's monitor. Either may be NULL. */
static inline struct markpool_recorder_state *
markpool_recorder_of(const struct markpool_member *member)
{
	return member ? markpool_monitor_of(member)->recorder : NULL;
}

/* What the current thread does from here on is not its program's doing. */
static inline bool markpool_is_dying(void)
{
	return current->flags & (PF_SIGNALED | PF_EXITING);
}

/* Whether @member, which may be NULL, is recorded, going by its own last event. */
static inline bool markpool_track_is_on(const struct markpool_member *member)
{
	const struct markpool_recorder_state *recorder =
		markpool_recorder_of(member);

	if (!recorder || markpool_is_revoked(member))
		return false;
	return READ_ONCE(member->track.checked) ||
	       READ_ONCE(member->track.early) ||
	       (atomic_read(&recorder->nr_stalled) &&
		ktime_get_ns() < READ_ONCE(recorder->stalled_ns) +
					 MARKPOOL_STALL_FOLLOWED_NS);
}

bool markpool_track_update(const struct markpool_sensing *sensing);
u8 markpool_track_wake_flags(const struct markpool_member *member, u64 now);
void markpool_track_wait(struct markpool_member *member, int cpu);
void markpool_track_stall(struct markpool_member *member, u64 now);
void markpool_track_release(struct markpool_member *member);
void markpool_track_exit(struct markpool_member *member);
void markpool_track_describe(const struct markpool_sensing *sensing,
			     struct markpool_entry *entry);
void markpool_track_write(struct markpool_sensing *sensing,
			  struct markpool_entry *entry, bool in_kernel);

#endif /* MARKPOOL_MONITOR_TRACK_H */
