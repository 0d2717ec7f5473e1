/* SPDX-License-Identifier: MIT */
/* Keeps the -o file current, so that it outlives a markctl that is killed. */
#ifndef MARKCTL_MONITOR_CHECKPOINT_H
#define MARKCTL_MONITOR_CHECKPOINT_H

#include <sys/types.h>

#include "monitor/monitor.h"

/* All zeroes at first. */
struct checkpoint {
	pid_t writer; /* a child that no wait for any child sees, or 0 */
	uint64_t started_ns;
	uint64_t rest_ns; /* no other starts before this */
	uint64_t progress; /* what monitor_progress() gave at the last */
};

/* Starts to save the run so far, if that is due. It does not wait. */
void checkpoint_tend(struct checkpoint *checkpoint, struct monitor *monitor);

/* Sees to it that no checkpoint will be written from now on. */
void checkpoint_stop(struct checkpoint *checkpoint);

#endif /* MARKCTL_MONITOR_CHECKPOINT_H */
