// SPDX-License-Identifier: GPL-2.0-only
/*
 * The perf events for page faults on each CPU, which watches and monitors share.
 *
 * Events on a task are taken off the CPU and put back at each of its context
 * switches, which costs a clean cycle far more than the watch does. These cost
 * nothing there. In return every process's faults pay for a lookup, for as long as
 * any process is watched.
 */
#include <linux/cpuhotplug.h>
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/percpu.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "../monitor/interrupts.h"
#include "../monitor/members.h"
#include "../monitor/sensors.h"
#include "fault_events.h"
#include "watcher.h"

/* The end of a minor fault, that of a major one, and the start of any. */
static const u64 counters[] = { PERF_COUNT_SW_PAGE_FAULTS_MIN,
				PERF_COUNT_SW_PAGE_FAULTS_MAJ,
				PERF_COUNT_SW_PAGE_FAULTS };

/* Watches need only the first two of those. */
#define NR_ENDS 2

/**
 * struct cpu_events - One CPU's events
 * @events: One for each of the counters, or NULL.
 * @stale: The CPU has come online since they were made, so perf has dropped them.
 */
struct cpu_events {
	struct perf_event *events[ARRAY_SIZE(counters)];
	int stale;
};

static DEFINE_PER_CPU(struct cpu_events, cpu_events);

/* The watchers, by thread group. Handlers read it under RCU. */
static DEFINE_HASHTABLE(watchers, 8);

static unsigned int nr_monitors;

/*
 * Guards changes to @watchers, to @nr_monitors and to the events. Nests in a
 * process's lock, and in a target's.
 */
static DEFINE_MUTEX(events_lock);

static enum cpuhp_state hotplug_state;

/*
 * The events are the module's own, and show a process none but its own faults. So
 * they are not made with the rights of whoever happens to be the first watcher.
 */
static const struct cred *module_cred;

static void on_fault(struct perf_event *event, struct perf_sample_data *data,
		     struct pt_regs *regs)
{
	const struct pid *pid = task_tgid(current);
	struct markpool_watcher *watcher;

	if (unlikely(markpool_may_be_member(current)))
		markpool_sense_fault(event, data, regs);
	hash_for_each_possible_rcu(watchers, watcher, node, (long)pid) {
		const struct markpool_process *process =
			watcher->profile->process;

		/* The watch on an earlier program can outlast an exec. */
		if (process->pid == pid && process->mm == current->mm)
			markpool_watcher_on_fault(watcher, event, data, regs);
	}
}

static void on_fault_start(struct perf_event *event,
			   struct perf_sample_data *data, struct pt_regs *regs)
{
	markpool_record_fault_start();
}

static void release_events(struct cpu_events *own, size_t first)
{
	for (size_t i = first; i < ARRAY_SIZE(own->events); i++) {
		if (own->events[i])
			perf_event_release_kernel(own->events[i]);
		own->events[i] = NULL;
	}
}

static int cover_cpu(unsigned int cpu, size_t wanted)
{
	struct cpu_events *own = per_cpu_ptr(&cpu_events, cpu);

	if (xchg(&own->stale, 0))
		release_events(own, 0);
	for (size_t i = 0; i < wanted; i++) {
		struct perf_event_attr attr =
			markpool_event_attr(counters[i], 1);
		struct perf_event *event = own->events[i];

		if (!event)
			event = perf_event_create_kernel_counter(
				&attr, cpu, NULL,
				i < NR_ENDS ? on_fault : on_fault_start, NULL);
		/* ENODEV means that the CPU has just gone offline. */
		if (IS_ERR(event))
			return PTR_ERR(event) == -ENODEV ? 0 : PTR_ERR(event);
		own->events[i] = event;
	}
	return 0;
}

/* Gives every CPU its events if anyone needs them, or else takes them away. */
static int update_events(void)
{
	const struct cred *callers = override_creds(module_cred);
	size_t wanted = hash_empty(watchers) ? 0 : NR_ENDS;
	unsigned int cpu;
	int err = 0;

	lockdep_assert_held(&events_lock);
	if (nr_monitors)
		wanted = ARRAY_SIZE(counters);
	for_each_possible_cpu(cpu) {
		release_events(per_cpu_ptr(&cpu_events, cpu), wanted);
		if (cpu_online(cpu))
			err = cover_cpu(cpu, wanted) ?: err;
	}
	revert_creds(callers);
	return err;
}

static void update_later(struct work_struct *work)
{
	mutex_lock(&events_lock);
	update_events();
	mutex_unlock(&events_lock);
}

static DECLARE_WORK(update_work, update_later);

/*
 * Making an event takes the hotplug lock, so it is left to a worker. Until then
 * the CPU's faults raise no event, and are found from the threads' counts.
 */
static int on_cpu_online(unsigned int cpu)
{
	WRITE_ONCE(per_cpu_ptr(&cpu_events, cpu)->stale, 1);
	queue_work(system_unbound_wq, &update_work);
	return 0;
}

/**
 * markpool_fault_events_join() - Have a process's faults go to its watcher
 * @watcher: The watcher, with its process locked. It may have joined already,
 *	and has to leave even if this fails.
 *
 * Context: Sleeps. The first watcher interrupts every CPU.
 * Return: 0 or -ENOMEM.
 */
int markpool_fault_events_join(struct markpool_watcher *watcher)
{
	int err;

	if (watcher->joined)
		return 0;
	mutex_lock(&events_lock);
	if (!hash_hashed(&watcher->node))
		hash_add_rcu(watchers, &watcher->node,
			     (long)watcher->profile->process->pid);
	err = update_events();
	mutex_unlock(&events_lock);
	watcher->joined = !err;
	return err;
}

/*
 * Undoes markpool_fault_events_join(), and sleeps. Handlers may use @watcher
 * for one more grace period.
 */
void markpool_fault_events_leave(struct markpool_watcher *watcher)
{
	mutex_lock(&events_lock);
	hash_del_rcu(&watcher->node);
	mutex_unlock(&events_lock);
	queue_work(system_unbound_wq, &update_work);
}

/**
 * markpool_fault_events_get() - Have the faults of monitors' members sensed
 *
 * Call markpool_fault_events_put() even if this fails.
 *
 * Context: Sleeps. The first user interrupts every CPU.
 * Return: 0 or -ENOMEM.
 */
int markpool_fault_events_get(void)
{
	int err;

	mutex_lock(&events_lock);
	nr_monitors++;
	err = update_events();
	mutex_unlock(&events_lock);
	return err;
}

/* Undoes markpool_fault_events_get(). It sleeps. */
void markpool_fault_events_put(void)
{
	mutex_lock(&events_lock);
	nr_monitors--;
	mutex_unlock(&events_lock);
	queue_work(system_unbound_wq, &update_work);
}

int __init markpool_fault_events_init(void)
{
	int state;

	module_cred = prepare_kernel_cred(&init_task);
	if (!module_cred)
		return -ENOMEM;
	state = cpuhp_setup_state_nocalls(
		CPUHP_AP_ONLINE_DYN, "markpool:online", on_cpu_online, NULL);
	if (state < 0) {
		put_cred(module_cred);
		return state;
	}
	hotplug_state = state;
	return 0;
}

/* Every watcher has left, so the work that is pending takes the events away. */
void markpool_fault_events_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	flush_work(&update_work);
	synchronize_rcu();
	put_cred(module_cred);
}
