/* SPDX-License-Identifier: MIT */
/* Turns what the sensors have recorded into a run, with every frame named. */
#ifndef MARKCTL_MONITOR_RECORD_H
#define MARKCTL_MONITOR_RECORD_H

#include "monitor/monitor.h"

/* Adds the processes of each image, all of which are retired, to the run. */
void record_read_all(struct monitor *monitor);

/*
 * Lists the members for which @node of the live tree in @nodes is a finding, after
 * allow files and the rules for teardown. A @node of 0 stands for every node.
 */
GSList *record_find_late(struct image *image, struct bytes nodes,
			 uint32_t node);

#endif /* MARKCTL_MONITOR_RECORD_H */
