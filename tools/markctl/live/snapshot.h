/* SPDX-License-Identifier: MIT */
/* Judges a run that is still going, in a copy of markctl. */
#ifndef MARKCTL_LIVE_SNAPSHOT_H
#define MARKCTL_LIVE_SNAPSHOT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct monitor;

/* All zeroes at first. */
struct snapshot {
	pid_t pid; /* a child that no wait for any child sees, or 0 */
	uint64_t cpu_ns; /* what the last one to end has cost */
	bool failed; /* whether that one left its work undone */
};

/*
 * Forks, and returns true in the copy. That may then call monitor_finish_copy(),
 * and must end with page_batch_exit(), whose status says whether it failed. It
 * starts under page_batch_limit(), and lifts that once the run is encoded, so that
 * no timer interrupts its output.
 */
bool snapshot_fork(struct snapshot *snapshot, struct monitor *monitor);

/* Calls page_batch_unlimit(), and makes snapshot_stop() wait and not end the copy. */
void snapshot_commit(void);

/* Whether the copy is still at work. It does not wait. */
bool snapshot_is_busy(struct snapshot *snapshot);

/* Returns once there is no copy. */
void snapshot_stop(struct snapshot *snapshot);

#endif /* MARKCTL_LIVE_SNAPSHOT_H */
