// SPDX-License-Identifier: GPL-2.0-only
/* The probes that follow the members of monitors through fork, exec and exit. */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>

#include "../profile/threads.h"
#include "lifecycle.h"
#include "track.h"

/* The child has yet to run. */
void markpool_follow_fork(void *unused, struct task_struct *parent,
			  struct task_struct *child)
{
	const struct markpool_member *member;

	rcu_read_lock();
	member = markpool_member_find(current);
	if (member && markpool_members_add(member->members, child,
					   member->slot) == -ENOSPC) {
		struct markpool_findings *findings =
			markpool_monitor_of(member)->findings.base;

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

/* The new program has yet to run. */
void markpool_follow_exec(void *unused, struct task_struct *task, pid_t old_pid,
			  struct linux_binprm *program)
{
	struct markpool_member *member;

	rcu_read_lock();
	member = markpool_member_find(current);
	if (member) {
		record_exec(markpool_monitor_of(member), program->filename);
		markpool_track_exit(member);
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

void markpool_follow_exit(void *unused, MARKPOOL_EXIT_PARAMETERS(task))
{
	struct markpool_member *member;

	rcu_read_lock();
	member = markpool_member_find(current);
	if (member) {
		u32 faults = markpool_thread_faults(task);
		struct markpool_thread_slot *slot =
			slot_at_exit(member, faults);

		if (slot)
			WRITE_ONCE(slot->faults_total, faults);
		markpool_track_exit(member);
		markpool_member_remove(member);
	}
	rcu_read_unlock();
}
