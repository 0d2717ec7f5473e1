// SPDX-License-Identifier: GPL-2.0-only
/* The probes that follow the members of monitors through fork, exec and their end. */
#include <linux/binfmts.h>
#include <linux/ktime.h>
#include <linux/sched/signal.h>
#include <trace/events/signal.h>

#include "../profile/threads.h"
#include "lifecycle.h"
#include "sensors.h"
#include "track.h"

static void add_child(const struct markpool_member *parent,
		      struct task_struct *child)
{
	struct markpool_findings *findings =
		markpool_monitor_of(parent)->findings.base;
	bool selects = markpool_has_selector(parent);
	u32 slot = selects ? MARKPOOL_UNCHECKED_SLOT : parent->slot;

	/* The owner's tables and its access are for one address space. */
	if (selects && !same_thread_group(child, current))
		__atomic_fetch_add(&findings->nr_children, 1, __ATOMIC_RELAXED);
	else if (markpool_members_add(parent->members, child, slot, NULL) ==
		 -ENOSPC)
		__atomic_fetch_add(&findings->untracked, 1, __ATOMIC_RELAXED);
}

/* The kernel calls this before the child first runs. */
void markpool_follow_fork(void *unused, struct task_struct *parent,
			  struct task_struct *child)
{
	const struct markpool_member *member;

	rcu_read_lock();
	member = markpool_current_member();
	if (member && !markpool_is_revoked(member))
		add_child(member, child);
	rcu_read_unlock();
}

/*
 * Ends the check of the current thread, which exits or runs another program.
 * Its monitor has a selector.
 */
static void end_check(struct markpool_member *member, bool exits)
{
	bool finished = exits && !(current->flags & PF_SIGNALED);
	struct markpool_sensing sensing;
	unsigned long flags;

	local_irq_save(flags);
	/* The pages that an exec or a core dump brings in are not counted. */
	if (exits && !(current->flags & PF_DUMPCORE) &&
	    !markpool_is_revoked(member)) {
		markpool_sensing_begin(&sensing, member, MARKPOOL_EVENT_FAULT);
		markpool_sense_populated(&sensing);
	}
	markpool_selector_end(member, finished ? MARKPOOL_CHECK_FINISHED : 0);
	local_irq_restore(flags);
}

/*
 * A task can be woken while it still runs, so its waker's probe may be using its
 * entry on another CPU. That probe runs under the task's pi_lock. Taking the lock
 * here keeps the entry from being released, or given to a new task, meanwhile.
 */
static void leave_monitor(struct markpool_member *member)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&current->pi_lock, flags);
	markpool_track_exit(member);
	markpool_member_remove(member);
	raw_spin_unlock_irqrestore(&current->pi_lock, flags);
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

/* The kernel calls this before the new program first runs. */
void markpool_follow_exec(void *unused, struct task_struct *task, pid_t old_pid,
			  struct linux_binprm *program)
{
	struct markpool_member *member;

	rcu_read_lock();
	member = markpool_current_member();
	if (member) {
		record_exec(markpool_monitor_of(member),
			    markpool_is_revoked(member) ? "" :
							  program->filename);
		if (markpool_has_selector(member))
			end_check(member, false);
		leave_monitor(member);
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
	struct markpool_slots *slots = markpool_monitor_of(member)->slots.base;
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

static void store_faults(const struct markpool_member *member)
{
	u32 faults = markpool_thread_faults(current);
	struct markpool_thread_slot *slot = slot_at_exit(member, faults);

	if (slot)
		WRITE_ONCE(slot->faults_total, faults);
}

void markpool_follow_exit(void *unused, MARKPOOL_EXIT_PARAMETERS(task))
{
	struct markpool_member *member;

	rcu_read_lock();
	member = markpool_current_member();
	if (member) {
		if (markpool_has_selector(member))
			end_check(member, true);
		else
			store_faults(member);
		leave_monitor(member);
	}
	rcu_read_unlock();
}

/* The sender holds the process's siglock, so there is one writer at a time. */
static void begin_reprieve(const struct markpool_monitor_state *monitor)
{
	struct markpool_slots *slots = monitor->slots.base;
	struct markpool_process_slot *process = &slots->processes[0];
	u64 length = monitor->selector.rule.shutdown_ns;
	u64 end = ktime_get_ns() + length;
	u32 last = READ_ONCE(process->signals);

	if (last && end <= READ_ONCE(process->reprieve_ns) +
				    length / MARKPOOL_SIGNALS_PER_REPRIEVE)
		return;
	/* An event keeps 16 bits of the count, and there 0 means no signal. */
	WRITE_ONCE(process->signals, last % U16_MAX + 1);
	/* Pairs with markpool_event_phase(). */
	smp_store_release(&process->reprieve_ns, end);
}

/* A signal for a process is sent to its main thread, even if that has ended. */
static const struct markpool_monitor_state *
monitor_of_process(struct task_struct *task)
{
	struct task_struct *thread;

	for_each_thread(task, thread) {
		const struct markpool_members *members =
			markpool_members_of(thread);

		if (members)
			return container_of(members,
					    struct markpool_monitor_state,
					    members);
		if (!(thread->flags & (PF_EXITING | PF_IO_WORKER)))
			break;
	}
	return NULL;
}

/* The kernel calls this before any thread can take the signal. */
void markpool_follow_signal(void *unused, int number,
			    struct kernel_siginfo *info,
			    struct task_struct *task, int group, int result)
{
	const struct markpool_monitor_state *monitor;

	if ((number != SIGINT && number != SIGTERM) ||
	    result == TRACE_SIGNAL_IGNORED)
		return;
	rcu_read_lock();
	monitor = monitor_of_process(task);
	if (monitor && monitor->selector.profile &&
	    !READ_ONCE(monitor->selector.profile->access->revoked))
		begin_reprieve(monitor);
	rcu_read_unlock();
}
