/* SPDX-License-Identifier: MIT */
/* Keeps the -o file current, so that it outlives a markctl that is killed. */
#ifndef MARKCTL_LIVE_CHECKPOINT_H
#define MARKCTL_LIVE_CHECKPOINT_H

#include "live/snapshot.h"
#include "monitor/monitor.h"

/* All zeroes at first. */
struct checkpoint {
	struct snapshot snapshot;
	uint64_t started_ns;
	uint64_t rest_ns; /* no other starts before this */
	uint64_t progress; /* what monitor_progress() gave at the last */
};

/* Starts to save the run so far, if that is due. It does not wait. */
void checkpoint_tend(struct checkpoint *checkpoint, struct monitor *monitor);

#endif /* MARKCTL_LIVE_CHECKPOINT_H */
