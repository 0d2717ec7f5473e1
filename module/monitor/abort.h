/* SPDX-License-Identifier: GPL-2.0-only */
/* Signalling a thread from its fault's handler, before it runs on. */
#ifndef MARKPOOL_MONITOR_ABORT_H
#define MARKPOOL_MONITOR_ABORT_H

#include <linux/workqueue.h>

#include "../limits.h"

/**
 * struct markpool_aborts - What it takes to send signals, made in advance
 * @files: Each sends one. They are taken and replaced by atomic exchange.
 * @refill: Replaces those that were taken.
 */
struct markpool_aborts {
	struct file *files[MARKPOOL_ABORTS_AT_ONCE];
	struct work_struct refill;
};

void markpool_aborts_init(struct markpool_aborts *aborts);
int markpool_aborts_fill(struct markpool_aborts *aborts);
void markpool_aborts_send(struct markpool_aborts *aborts, int number);
void markpool_aborts_destroy(struct markpool_aborts *aborts);

#endif /* MARKPOOL_MONITOR_ABORT_H */
