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
	/* An end comes before its start, so that no start is left without one. */
	MARKPOOL_PROBE_TIMER_END,
	MARKPOOL_PROBE_TIMER,
	MARKPOOL_PROBE_IRQ_END,
	MARKPOOL_PROBE_IRQ,
	MARKPOOL_PROBE_SOFTIRQ_END,
	MARKPOOL_PROBE_SOFTIRQ,
#ifdef CONFIG_X86_64
	MARKPOOL_PROBE_LOCAL_TIMER_END,
	MARKPOOL_PROBE_LOCAL_TIMER,
	MARKPOOL_PROBE_CALL_END,
	MARKPOOL_PROBE_CALL,
	MARKPOOL_PROBE_SINGLE_CALL_END,
	MARKPOOL_PROBE_SINGLE_CALL,
#endif
	MARKPOOL_PROBE_WAKING,
	MARKPOOL_PROBE_MIGRATION,
	MARKPOOL_PROBE_BOOST,
	MARKPOOL_NR_PROBES,
};

/* What every monitor needs, and what a recorder needs beside that. */
#define MARKPOOL_PROBES_MONITOR GENMASK(MARKPOOL_PROBE_SWITCH, 0)
#define MARKPOOL_PROBES_TIMING \
	GENMASK(MARKPOOL_NR_PROBES - 1, MARKPOOL_PROBE_TIMER_END)

int markpool_probes_get(unsigned long *held, unsigned long wanted);
void markpool_probes_put(unsigned long held);

#endif /* MARKPOOL_MONITOR_TRACEPOINTS_H */
