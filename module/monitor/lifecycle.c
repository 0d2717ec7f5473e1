// SPDX-License-Identifier: GPL-2.0-only
/*
 * Following the members of monitors through fork, exec and exit. The probes run
 * for every task on the machine, and are registered only while a monitor exists.
 */
#include <linux/binfmts.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>

#include "../compat.h"
#include "../profile/threads.h"
#include "lifecycle.h"
#include "monitor.h"

static struct markpool_monitor_state *
monitor_of(const struct markpool_member *member)
{
	return container_of(member->members, struct markpool_monitor_state,
			    members);
}

/* The child has yet to run. */
static void on_fork(void *unused, struct task_struct *parent,
		    struct task_struct *child)
{
	const struct markpool_member *member;

	rcu_read_lock();
	member = markpool_member_current();
	if (member && markpool_members_add(member->members, child,
					   member->slot) == -ENOSPC) {
		struct markpool_findings *findings =
			monitor_of(member)->findings.base;

		__atomic_fetch_add(&findings->untracked, 1, __ATOMIC_RELAXED);
	}
	rcu_read_unlock();
}

static void record_exec(struct markpool_monitor_state *monitor,
			const char *path)
{
	struct markpool_findings *findings = monitor->findings.base;
	struct markpool_exec *exec;
	unsigned long flags;

	raw_spin_lock_irqsave(&monitor->execs_lock, flags);
	exec = &findings->execs[findings->nr_execs % MARKPOOL_EXECS];
	exec->pid = task_tgid_nr_ns(current, monitor->pid_ns);
	strscpy_pad(exec->path, path, sizeof(exec->path));
	/* The monitor's owner reads the count first, and then the entry. */
	smp_store_release(&findings->nr_execs, findings->nr_execs + 1);
	raw_spin_unlock_irqrestore(&monitor->execs_lock, flags);
}

/* The new program has yet to run, and perf has removed the task's events. */
static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *program)
{
	struct markpool_member *member;

	rcu_read_lock();
	member = markpool_member_current();
	if (member) {
		record_exec(monitor_of(member), program->filename);
		markpool_member_remove(member);
	}
	rcu_read_unlock();
}

/*
 * The slot of the exiting task, or NULL. Its memory has gone, so if it took a
 * slot after its last event, only a search can find that. A thread that ends
 * alone, with every fault seen, is spared the search.
 */
static struct markpool_thread_slot *
slot_at_exit(const struct markpool_member *member, u32 faults)
{
	struct markpool_slots *slots = monitor_of(member)->slots.base;
	struct markpool_thread_slot *slot = &slots->threads[member->slot];
	const struct signal_struct *signal = current->signal;
	u32 tid = task_pid_vnr(current);

	if (READ_ONCE(slot->tid) == tid)
		return slot;
	if (member->owns_slot ||
	    (faults == member->faults_seen && atomic_read(&signal->live) &&
	     !(READ_ONCE(signal->flags) & SIGNAL_GROUP_EXIT)))
		return NULL;
	for (unsigned int i = 0; i < MARKPOOL_THREAD_SLOTS; i++) {
		slot = &slots->threads[i];
		if (READ_ONCE(slot->tid) == tid &&
		    !READ_ONCE(slot->faults_total))
			return slot;
	}
	return NULL;
}

static void on_exit(void *unused, MARKPOOL_EXIT_PARAMETERS(task))
{
	struct markpool_member *member;

	rcu_read_lock();
	member = markpool_member_current();
	if (member) {
		u32 faults = markpool_thread_faults(task);
		struct markpool_thread_slot *slot =
			slot_at_exit(member, faults);

		if (slot)
			WRITE_ONCE(slot->faults_total, faults);
		markpool_member_remove(member);
	}
	rcu_read_unlock();
}

/* These tracepoints are not exported, so they are found by name. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
} probes[] = {
	{ "sched_process_exit", on_exit },
	{ "sched_process_exec", on_exec },
	{ "sched_process_fork", on_fork },
};

/* Guards @probes and @nr_users. No other lock of ours nests inside. */
static DEFINE_MUTEX(probes_lock);
static unsigned int nr_users;

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
	cond_resched();
}

static void unregister_probes(size_t count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint,
					    probes[count].function, NULL);
	tracepoint_synchronize_unregister();
}

static int register_probes(void)
{
	/* A lookup by name checks no type, so these do. */
	check_trace_callback_type_sched_process_exit(on_exit);
	check_trace_callback_type_sched_process_exec(on_exec);
	check_trace_callback_type_sched_process_fork(on_fork);

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		struct probe *probe = &probes[i];
		int err = -EOPNOTSUPP;

		if (!probe->tracepoint)
			for_each_kernel_tracepoint(match_tracepoint, probe);
		if (probe->tracepoint)
			err = tracepoint_probe_register(probe->tracepoint,
							probe->function, NULL);
		if (err) {
			unregister_probes(i);
			return err;
		}
	}
	return 0;
}

/**
 * markpool_lifecycle_get() - See that the probes are registered
 *
 * Context: Sleeps. The first user interrupts every CPU.
 * Return: 0, -ENOMEM, or -EOPNOTSUPP if the kernel lacks the tracepoints.
 */
int markpool_lifecycle_get(void)
{
	int err;

	mutex_lock(&probes_lock);
	err = nr_users ? 0 : register_probes();
	if (!err)
		nr_users++;
	mutex_unlock(&probes_lock);
	return err;
}

/**
 * markpool_lifecycle_put() - Undo markpool_lifecycle_get()
 *
 * Context: Sleeps. The last user waits until no probe is running.
 */
void markpool_lifecycle_put(void)
{
	mutex_lock(&probes_lock);
	if (!--nr_users)
		unregister_probes(ARRAY_SIZE(probes));
	mutex_unlock(&probes_lock);
}
