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

/* A lookup by name checks no type, so the unused expression has the compiler do it. */
#define PROBE(_group, _name, _function, ...)                                   \
	{                                                                      \
		MARKPOOL_PROBES_##_group, #_name,                              \
			__builtin_choose_expr(                                 \
				1, _function,                                  \
				check_trace_callback_type_##_name(_function)), \
			__VA_ARGS__                                            \
	}

/*
 * These tracepoints are not exported, so they are found by name. Probes are
 * registered in this order, and removed in reverse. Each exit comes before its
 * entry, since a timer's entry with no exit would misdate later wake-ups.
 */
static struct probe {
	enum markpool_probe_group group;
	const char *name;
	void *function;
	char *data;
	struct tracepoint *tracepoint;
	unsigned int nr_users;
} probes[] = {
	PROBE(MONITOR, sched_process_exit, markpool_follow_exit),
	PROBE(MONITOR, sched_process_exec, markpool_follow_exec),
	PROBE(MONITOR, sched_process_fork, markpool_follow_fork),
	PROBE(MONITOR, sched_switch, markpool_sense_switch),
	PROBE(SYSCALL, sys_enter, markpool_sense_syscall),
	PROBE(SIGNAL, signal_generate, markpool_follow_signal),
	PROBE(TIMING, hrtimer_expire_exit, markpool_record_timer_end),
	PROBE(TIMING, hrtimer_expire_entry, markpool_record_timer),
	PROBE(TIMING, irq_handler_exit, markpool_record_irq_end),
	PROBE(TIMING, irq_handler_entry, markpool_record_irq),
	PROBE(TIMING, softirq_exit, markpool_record_softirq_end),
	PROBE(TIMING, softirq_entry, markpool_record_softirq),
#ifdef CONFIG_X86_64
	PROBE(TIMING, local_timer_exit, markpool_record_vector_end,
	      "local timer"),
	PROBE(TIMING, local_timer_entry, markpool_record_vector),
	PROBE(TIMING, call_function_exit, markpool_record_vector_end,
	      "call from another CPU"),
	PROBE(TIMING, call_function_entry, markpool_record_vector),
	PROBE(TIMING, call_function_single_exit, markpool_record_vector_end,
	      "call from another CPU"),
	PROBE(TIMING, call_function_single_entry, markpool_record_vector),
#endif
	PROBE(TIMING, sched_waking, markpool_record_waking),
	PROBE(TIMING, sched_migrate_task, markpool_record_migration),
	PROBE(TIMING, sched_pi_setprio, markpool_record_boost),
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
 * @held: A bit for each probe that the caller has. It gains one for each new
 *	probe, even after a failure.
 * @groups: Bits of &enum markpool_probe_group.
 *
 * Context: Sleeps. A probe's first user interrupts every CPU.
 * Return: 0, -ENOMEM, or -EOPNOTSUPP if the kernel lacks a tracepoint.
 */
int markpool_probes_get(unsigned long *held, unsigned int groups)
{
	int err = 0;

	mutex_lock(&probes_lock);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!(probes[i].group & groups) || (*held & BIT(i)))
			continue;
		err = probes[i].nr_users ? 0 : register_probe(&probes[i]);
		if (err)
			break;
		probes[i].nr_users++;
		*held |= BIT(i);
	}
	mutex_unlock(&probes_lock);
	return err;
}

/*
 * Undoes markpool_probes_get(). It sleeps, and a probe's last user waits until
 * that probe is not running.
 */
void markpool_probes_put(unsigned long held)
{
	bool removed = false;

	mutex_lock(&probes_lock);
	for (size_t i = ARRAY_SIZE(probes); i--;) {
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
