// SPDX-License-Identifier: GPL-2.0-only
/*
 * Probes on the kernel's tracepoints. Each runs for every task on the machine, so
 * it is registered only while some monitor needs it.
 */
#include <linux/mutex.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>
#include <trace/events/syscalls.h>

#include "lifecycle.h"
#include "sensors.h"
#include "tracepoints.h"

/* These tracepoints are not exported, so they are found by name. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
	unsigned int nr_users;
} probes[MARKPOOL_NR_PROBES] = {
	[MARKPOOL_PROBE_EXIT] = { "sched_process_exit", markpool_follow_exit },
	[MARKPOOL_PROBE_EXEC] = { "sched_process_exec", markpool_follow_exec },
	[MARKPOOL_PROBE_FORK] = { "sched_process_fork", markpool_follow_fork },
	[MARKPOOL_PROBE_SWITCH] = { "sched_switch", markpool_sense_switch },
	[MARKPOOL_PROBE_SYSCALL] = { "sys_enter", markpool_sense_syscall },
};

/* Guards @probes. No other lock of ours nests inside. */
static DEFINE_MUTEX(probes_lock);

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
	cond_resched();
}

static int register_probe(struct probe *probe)
{
	/* A lookup by name checks no type, so these do. */
	check_trace_callback_type_sched_process_exit(markpool_follow_exit);
	check_trace_callback_type_sched_process_exec(markpool_follow_exec);
	check_trace_callback_type_sched_process_fork(markpool_follow_fork);
	check_trace_callback_type_sched_switch(markpool_sense_switch);
	check_trace_callback_type_sys_enter(markpool_sense_syscall);

	lockdep_assert_held(&probes_lock);
	if (!probe->tracepoint)
		for_each_kernel_tracepoint(match_tracepoint, probe);
	if (!probe->tracepoint)
		return -EOPNOTSUPP;
	return tracepoint_probe_register(probe->tracepoint, probe->function,
					 NULL);
}

/**
 * markpool_probes_get() - See that some probes are registered
 * @held: Gains a bit for each, even after a failure.
 * @wanted: A bit for each &enum markpool_probe.
 *
 * Context: Sleeps. A probe's first user interrupts every CPU.
 * Return: 0, -ENOMEM, or -EOPNOTSUPP if the kernel lacks a tracepoint.
 */
int markpool_probes_get(unsigned long *held, unsigned long wanted)
{
	unsigned int i;
	int err = 0;

	mutex_lock(&probes_lock);
	for_each_set_bit(i, &wanted, MARKPOOL_NR_PROBES) {
		err = probes[i].nr_users ? 0 : register_probe(&probes[i]);
		if (err)
			break;
		probes[i].nr_users++;
		*held |= BIT(i);
	}
	mutex_unlock(&probes_lock);
	return err;
}

/**
 * markpool_probes_put() - Undo markpool_probes_get()
 * @held: What that gave.
 *
 * Context: Sleeps. A probe's last user waits until it is not running.
 */
void markpool_probes_put(unsigned long held)
{
	bool removed = false;
	unsigned int i;

	mutex_lock(&probes_lock);
	for_each_set_bit(i, &held, MARKPOOL_NR_PROBES) {
		if (--probes[i].nr_users)
			continue;
		tracepoint_probe_unregister(probes[i].tracepoint,
					    probes[i].function, NULL);
		removed = true;
	}
	mutex_unlock(&probes_lock);
	if (removed)
		tracepoint_synchronize_unregister();
}
