/* SPDX-License-Identifier: MIT */
/* Tells cheaply, with no frame named, whether there may be a new finding. */
#ifndef MARKCTL_MONITOR_NOVELTY_H
#define MARKCTL_MONITOR_NOVELTY_H

#include "monitor/monitor.h"

struct novelty *novelty_new(void);

/* Takes in what @image has recorded since the last call. */
void novelty_scan(struct image *image);

/* Whether the run may have a finding that it had not at the last call. */
bool novelty_take(struct monitor *monitor);

#endif /* MARKCTL_MONITOR_NOVELTY_H */
