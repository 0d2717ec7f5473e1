// SPDX-License-Identifier: GPL-2.0-only
/* How a monitor begins, is mapped, and goes. */
#include <linux/compat.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <common/calltree.h>

#include "../profile/fault_events.h"
#include "../profile/lifetime.h"
#include "../target.h"
#include "monitor.h"
#include "tracepoints.h"
#include "track.h"

static_assert(sizeof(struct markpool_process_slot) == 48);
static_assert(sizeof(struct markpool_thread_slot) == 96);
static_assert(sizeof(struct markpool_local) == 8);
static_assert(sizeof(struct markpool_range) == 16);
static_assert(sizeof(struct markpool_view) == 32);
static_assert(sizeof(struct markpool_findings) == 48 + 256 * MARKPOOL_EXECS);

#define SYSCALL_FLAGS \
	(MARKPOOL_MONITOR_SYSCALLS | MARKPOOL_MONITOR_SCOPE_SYSCALLS)

static struct workqueue_struct *burials;

/* Members that were asleep when they were removed still count as waiting. */
static void leave_recorder(struct markpool_monitor_state *monitor)
{
	struct markpool_member *entries = monitor->members.buffer.base;

	for (unsigned int i = 0; i < monitor->members.nr_used; i++)
		markpool_track_release(&entries[i]);
	markpool_recorder_put(monitor->recorder);
}

static void monitor_bury(struct work_struct *work)
{
	struct markpool_monitor_state *monitor = container_of(
		to_rcu_work(work), struct markpool_monitor_state, burial);

	if (monitor->recorder)
		leave_recorder(monitor);
	markpool_buffer_destroy(&monitor->members.buffer);
	markpool_buffer_destroy(&monitor->findings);
	markpool_buffer_destroy(&monitor->slots);
	markpool_buffer_destroy(&monitor->selector.shared);
	put_pid_ns(monitor->pid_ns);
	markpool_probes_put(monitor->probes);
	kvfree(monitor);
}

/*
 * Stops recording, and frees @monitor soon after, however much of it had been
 * set up. It sleeps.
 */
void markpool_monitor_destroy(struct markpool_monitor_state *monitor)
{
	if (monitor->has_events)
		markpool_fault_events_put();
	markpool_members_close(&monitor->members);
	/* The abort files hold the module, so they are freed before returning. */
	if (monitor->flags & MARKPOOL_MONITOR_ABORT) {
		synchronize_rcu();
		markpool_aborts_destroy(&monitor->aborts);
	}
	INIT_RCU_WORK(&monitor->burial, monitor_bury);
	queue_rcu_work(burials, &monitor->burial);
}

static int findings_create(struct markpool_monitor_state *monitor)
{
	static const u32 capacities[MARKPOOL_NR_TREES] = {
		[MARKPOOL_TREE_LATE] = MARKPOOL_FAULT_NODES,
		[MARKPOOL_TREE_EXCUSED] = MARKPOOL_FAULT_NODES,
		[MARKPOOL_TREE_BLOCKS] = MARKPOOL_BLOCK_NODES,
		[MARKPOOL_TREE_WAITS] = MARKPOOL_BLOCK_NODES,
		[MARKPOOL_TREE_SYSCALLS] = MARKPOOL_BLOCK_NODES,
	};
	struct markpool_findings *findings;
	size_t bytes = sizeof(*findings);
	u32 offsets[MARKPOOL_NR_TREES];
	size_t checks = 0;
	int err;

	if (monitor->flags & MARKPOOL_MONITOR_RUNNING) {
		checks = bytes;
		bytes += MARKPOOL_THREAD_SLOTS * sizeof(struct markpool_check);
	}
	for (int i = 0; i < MARKPOOL_NR_TREES; i++) {
		offsets[i] = bytes;
		bytes += MARKPOOL_TREE_BYTES(capacities[i]);
	}
	err = markpool_buffer_alloc(&monitor->findings, bytes);
	if (err)
		return err;
	findings = monitor->findings.base;
	findings->checks_offset = checks;
	if (checks)
		monitor->selector.checks = monitor->findings.base + checks;
	for (int i = 0; i < MARKPOOL_NR_TREES; i++) {
		findings->tree_offsets[i] = offsets[i];
		monitor->trees[i] = monitor->findings.base + offsets[i];
		markpool_tree_init(monitor->trees[i], capacities[i]);
	}
	return 0;
}

static int join_recorder(struct markpool_monitor_state *monitor,
			 const struct markpool_monitor *request)
{
	struct markpool_recorder_state *recorder =
		markpool_recorder_get(request->recorder_fd);

	if (IS_ERR(recorder))
		return PTR_ERR(recorder);
	monitor->recorder = recorder;
	monitor->source = request->source;
	return 0;
}

/* Acquires all that does not touch the target. */
static int monitor_prepare(struct markpool_monitor_state *monitor,
			   const struct markpool_monitor *request)
{
	unsigned int probes = MARKPOOL_PROBES_MONITOR;
	int err;

	if (request->flags & SYSCALL_FLAGS)
		probes |= MARKPOOL_PROBES_SYSCALL;
	if (request->flags & MARKPOOL_MONITOR_RUNNING)
		probes |= MARKPOOL_PROBES_SIGNAL;
	monitor->flags = request->flags;
	monitor->view = request->view;
	monitor->local_offset = request->local_offset;
	monitor->pid_ns = get_pid_ns(task_active_pid_ns(current));
	raw_spin_lock_init(&monitor->execs_lock);
	markpool_aborts_init(&monitor->aborts);

	err = markpool_members_init(&monitor->members);
	if (!err && (monitor->flags & MARKPOOL_MONITOR_RECORD))
		err = join_recorder(monitor, request);
	if (!err)
		err = markpool_buffer_pin(&monitor->slots, request->slots,
					  sizeof(struct markpool_slots));
	if (!err)
		err = findings_create(monitor);
	if (!err && (monitor->flags & MARKPOOL_MONITOR_RUNNING))
		err = markpool_selector_init(monitor, request->view);
	if (!err && (monitor->flags & MARKPOOL_MONITOR_ABORT))
		err = markpool_aborts_fill(&monitor->aborts);
	if (!err)
		err = markpool_probes_get(&monitor->probes, probes);
	monitor->has_events = !err;
	return err ?: markpool_fault_events_get();
}

static int monitor_start(struct markpool_monitor_state *monitor,
			 struct task_struct *task, const struct mm_struct *mm)
{
	int err;

	/* Without the lock, an exec could make a setuid program a member. */
	err = down_read_killable(&task->signal->exec_update_lock);
	if (err)
		return err;
	if (READ_ONCE(task->mm) != mm)
		err = -ESRCH;
	if (!err)
		err = markpool_members_add(&monitor->members, task, 0, NULL);
	up_read(&task->signal->exec_update_lock);

	/* A thread that began meanwhile may be no member. */
	return err ?: get_nr_threads(task) > 1 ? -EBUSY : 0;
}

static int monitor_start_running(struct markpool_monitor_state *monitor,
				 struct markpool_target *target)
{
	struct markpool_profile *profile = markpool_profile_foreign(target);

	if (IS_ERR(profile))
		return PTR_ERR(profile);
	monitor->selector.profile = profile;
	return markpool_selector_adopt(monitor);
}

static int monitor_create(struct markpool_call *call, struct task_struct *task)
{
	struct markpool_target *target = call->target;
	struct markpool_monitor *request = call->arg;
	bool running = request->flags & MARKPOOL_MONITOR_RUNNING;
	struct markpool_monitor_state *monitor;
	int err;

	lockdep_assert_held(&target->lock);
	if (target->monitor || (!running && get_nr_threads(task) > 1))
		return -EBUSY;
	monitor = kvzalloc(sizeof(*monitor), GFP_KERNEL_ACCOUNT);
	if (!monitor)
		return -ENOMEM;

	err = monitor_prepare(monitor, request);
	request->out_bytes = monitor->findings.bytes;
	if (!err)
		err = markpool_call_reply(call);
	if (!err)
		err = running ? monitor_start_running(monitor, target) :
				monitor_start(monitor, task, target->mm);
	if (err) {
		markpool_monitor_destroy(monitor);
		return err;
	}
	/* Pairs with target_mmap(). */
	smp_store_release(&target->monitor, monitor);
	return 0;
}

static int monitor_add(struct markpool_target *target, u32 flags)
{
	struct markpool_monitor_state *monitor = target->monitor;
	int err;

	lockdep_assert_held(&target->lock);
	if (!flags || (flags & ~SYSCALL_FLAGS))
		return -EINVAL;
	if (!monitor)
		return -ENOENT;
	err = markpool_probes_get(&monitor->probes, MARKPOOL_PROBES_SYSCALL);
	if (!err)
		WRITE_ONCE(monitor->flags, monitor->flags | flags);
	return err;
}

int markpool_ioctl_monitor(struct markpool_call *call)
{
	const struct markpool_monitor *request = call->arg;
	u32 flags = request->flags & ~MARKPOOL_MONITOR_ADD;
	struct task_struct *task;
	int err;

	if ((flags & ~(MARKPOOL_MONITOR_ABORT | MARKPOOL_MONITOR_RECORD |
		       MARKPOOL_MONITOR_RUNNING | SYSCALL_FLAGS)) ||
	    in_compat_syscall())
		return -EOPNOTSUPP;
	task = markpool_target_lock(call->target);
	if (IS_ERR(task))
		return PTR_ERR(task);
	if (request->flags & MARKPOOL_MONITOR_ADD)
		err = monitor_add(call->target, flags);
	else
		err = monitor_create(call, task);
	markpool_target_unlock(call->target, task);
	return err;
}

int __init markpool_monitors_init(void)
{
	markpool_members_init_hash();
	burials = alloc_workqueue("markpool_monitor", WQ_UNBOUND, 0);
	return burials ? 0 : -ENOMEM;
}

/* No descriptor is open, but burials may still await their grace period. */
void markpool_monitors_exit(void)
{
	rcu_barrier();
	destroy_workqueue(burials);
}
