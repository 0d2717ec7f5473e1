// SPDX-License-Identifier: GPL-2.0-only
/*
 * Probes on the kernel's tracepoints. Each runs for every task on the machine, so
 * it is registered only while some monitor needs it.
 */
#include <linux/interrupt.h>
#include <linux/mutex.h>
#include <linux/tracepoint.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>
#include <trace/events/timer.h>

#ifdef CONFIG_X86_64
#include <asm/trace/irq_vectors.h>
#endif

#include "interrupts.h"
#include "lifecycle.h"
#include "scheduling.h"
#include "sensors.h"
#include "tracepoints.h"

/* These tracepoints are not exported, so they are found by name. */
static struct probe {
	const char *name;
	void *function;
	char *data;
	struct tracepoint *tracepoint;
	unsigned int nr_users;
} probes[MARKPOOL_NR_PROBES] = {
	[MARKPOOL_PROBE_EXIT] = { "sched_process_exit", markpool_follow_exit },
	[MARKPOOL_PROBE_EXEC] = { "sched_process_exec", markpool_follow_exec },
	[MARKPOOL_PROBE_FORK] = { "sched_process_fork", markpool_follow_fork },
	[MARKPOOL_PROBE_SWITCH] = { "sched_switch", markpool_sense_switch },
	[MARKPOOL_PROBE_SYSCALL] = { "sys_enter", markpool_sense_syscall },
	[MARKPOOL_PROBE_SIGNAL] = { "signal_generate", markpool_follow_signal },
	[MARKPOOL_PROBE_TIMER_END] = { "hrtimer_expire_exit",
				       markpool_record_timer_end },
	[MARKPOOL_PROBE_TIMER] = { "hrtimer_expire_entry",
				   markpool_record_timer },
	[MARKPOOL_PROBE_IRQ_END] = { "irq_handler_exit",
				     markpool_record_irq_end },
	[MARKPOOL_PROBE_IRQ] = { "irq_handler_entry", markpool_record_irq },
	[MARKPOOL_PROBE_SOFTIRQ_END] = { "softirq_exit",
					 markpool_record_softirq_end },
	[MARKPOOL_PROBE_SOFTIRQ] = { "softirq_entry", markpool_record_softirq },
#ifdef CONFIG_X86_64
	[MARKPOOL_PROBE_LOCAL_TIMER_END] = { "local_timer_exit",
					     markpool_record_vector_end,
					     "local timer" },
	[MARKPOOL_PROBE_LOCAL_TIMER] = { "local_timer_entry",
					 markpool_record_vector },
	[MARKPOOL_PROBE_CALL_END] = { "call_function_exit",
				      markpool_record_vector_end,
				      "call from another CPU" },
	[MARKPOOL_PROBE_CALL] = { "call_function_entry",
				  markpool_record_vector },
	[MARKPOOL_PROBE_SINGLE_CALL_END] = { "call_function_single_exit",
					     markpool_record_vector_end,
					     "call from another CPU" },
	[MARKPOOL_PROBE_SINGLE_CALL] = { "call_function_single_entry",
					 markpool_record_vector },
#endif
	[MARKPOOL_PROBE_WAKING] = { "sched_waking", markpool_record_waking },
	[MARKPOOL_PROBE_MIGRATION] = { "sched_migrate_task",
				       markpool_record_migration },
	[MARKPOOL_PROBE_BOOST] = { "sched_pi_setprio", markpool_record_boost },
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

/* A lookup by name checks no type, so this does, when it is compiled. */
static void check_types(void)
{
	check_trace_callback_type_sched_process_exit(markpool_follow_exit);
	check_trace_callback_type_sched_process_exec(markpool_follow_exec);
	check_trace_callback_type_sched_process_fork(markpool_follow_fork);
	check_trace_callback_type_sched_switch(markpool_sense_switch);
	check_trace_callback_type_sys_enter(markpool_sense_syscall);
	check_trace_callback_type_signal_generate(markpool_follow_signal);
	check_trace_callback_type_hrtimer_expire_exit(
		markpool_record_timer_end);
	check_trace_callback_type_hrtimer_expire_entry(markpool_record_timer);
	check_trace_callback_type_irq_handler_exit(markpool_record_irq_end);
	check_trace_callback_type_irq_handler_entry(markpool_record_irq);
	check_trace_callback_type_softirq_exit(markpool_record_softirq_end);
	check_trace_callback_type_softirq_entry(markpool_record_softirq);
#ifdef CONFIG_X86_64
	/* The vectors' tracepoints are all of one class. */
	check_trace_callback_type_local_timer_exit(markpool_record_vector_end);
	check_trace_callback_type_local_timer_entry(markpool_record_vector);
#endif
	check_trace_callback_type_sched_waking(markpool_record_waking);
	check_trace_callback_type_sched_migrate_task(markpool_record_migration);
	check_trace_callback_type_sched_pi_setprio(markpool_record_boost);
}

static int register_probe(struct probe *probe)
{
	check_types();
	lockdep_assert_held(&probes_lock);
	if (!probe->tracepoint)
		for_each_kernel_tracepoint(match_tracepoint, probe);
	if (!probe->tracepoint)
		return -EOPNOTSUPP;
	return tracepoint_probe_register(probe->tracepoint, probe->function,
					 probe->data);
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

	mutex_lock(&probes_lock);
	/* In reverse, as a timer's start with no end would date later wake-ups. */
	for (unsigned int i = MARKPOOL_NR_PROBES; i--;) {
		if (!(held & BIT(i)) || --probes[i].nr_users)
			continue;
		tracepoint_probe_unregister(probes[i].tracepoint,
					    probes[i].function, probes[i].data);
		removed = true;
	}
	mutex_unlock(&probes_lock);
	if (removed)
		tracepoint_synchronize_unregister();
}
