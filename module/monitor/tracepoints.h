/* SPDX-License-Identifier: GPL-2.0-only */
/* Probes on the kernel's tracepoints, registered while some monitor needs them. */
#ifndef MARKPOOL_MONITOR_TRACEPOINTS_H
#define MARKPOOL_MONITOR_TRACEPOINTS_H

/**
 * enum markpool_probe_group - Probes that are needed together
 * @MARKPOOL_PROBES_MONITOR: Every monitor needs these.
 * @MARKPOOL_PROBES_SYSCALL: For a monitor that records system calls.
 * @MARKPOOL_PROBES_SIGNAL: For a monitor of a running process.
 * @MARKPOOL_PROBES_TIMING: For a recorder.
 */
enum markpool_probe_group {
	MARKPOOL_PROBES_MONITOR = 1 << 0,
	MARKPOOL_PROBES_SYSCALL = 1 << 1,
	MARKPOOL_PROBES_SIGNAL = 1 << 2,
	MARKPOOL_PROBES_TIMING = 1 << 3,
};

int markpool_probes_get(unsigned long *held, unsigned int groups);
void markpool_probes_put(unsigned long held);

#endif /* MARKPOOL_MONITOR_TRACEPOINTS_H */
