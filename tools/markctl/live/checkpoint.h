/* SPDX-License-Identifier: MIT */
/* Judges the run from time to time: for --follow, and to keep the -o file current. */
#ifndef MARKCTL_LIVE_CHECKPOINT_H
#define MARKCTL_LIVE_CHECKPOINT_H

#include "live/follow.h"
#include "live/snapshot.h"
#include "monitor/monitor.h"

/* The owner zeroes it at first, and sets @saves. */
struct checkpoint {
	struct snapshot snapshot;
	bool saves; /* whether there is a -o file that can be replaced */
	uint64_t look_ns; /* when next to look for new findings */
	uint64_t refresh_ns; /* when a routine checkpoint is due */
	uint64_t paid_ns; /* when the CPU time used is within its share */
	unsigned int failures; /* in a row */
};

/* Starts a checkpoint, if one is due. It does not wait. */
void checkpoint_tend(struct checkpoint *checkpoint, struct monitor *monitor,
		     const struct follow *follow);

#endif /* MARKCTL_LIVE_CHECKPOINT_H */
