/* SPDX-License-Identifier: GPL-2.0-only */
/* Probes on the kernel's tracepoints, registered while some monitor needs them. */
#ifndef MARKPOOL_MONITOR_TRACEPOINTS_H
#define MARKPOOL_MONITOR_TRACEPOINTS_H

#include <linux/bits.h>

enum markpool_probe {
	MARKPOOL_PROBE_EXIT,
	MARKPOOL_PROBE_EXEC,
	MARKPOOL_PROBE_FORK,
	MARKPOOL_PROBE_SWITCH,
	MARKPOOL_PROBE_SYSCALL,
	MARKPOOL_NR_PROBES,
};

int markpool_probes_get(unsigned long *held, unsigned long wanted);
void markpool_probes_put(unsigned long held);

#endif /* MARKPOOL_MONITOR_TRACEPOINTS_H */
