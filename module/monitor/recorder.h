/* SPDX-License-Identifier: GPL-2.0-only */
/* A flight recorder: the ring to which monitors write what their threads wait for. */
#ifndef MARKPOOL_MONITOR_RECORDER_H
#define MARKPOOL_MONITOR_RECORDER_H

#include <linux/kref.h>
#include <linux/percpu.h>
#include <linux/workqueue.h>
#include <common/ring.h>

#include "../call.h"
#include "buffer.h"

/**
 * struct markpool_recorder_cpu - What a recorder knows of one CPU
 * @waiting: How many recorded threads wait for it. While any does, each of its
 *	switches is recorded.
 * @announced: Its present task has been recorded as the scheduler's choice since
 *	the last of those began to wait.
 */
struct markpool_recorder_cpu {
	atomic_t waiting;
	bool announced;
};

/**
 * struct markpool_recorder_state - What MARKPOOL_IOC_RECORDER sets up
 * @users: Its descriptor, and each monitor that writes to it.
 * @ring: The &struct markpool_ring. Only we write there.
 * @mask: How many entries that holds, less one.
 * @index: Its bit in each CPU's set of recorders.
 * @uid: Its owner.
 * @pid_ns: The owner's PID namespace.
 * @privileged: The owner may see every task's name.
 * @cpus: What it knows of each CPU.
 * @nr_stalled: Real-time threads that sleep somewhere other than they usually do.
 *	While any does, all members are recorded, as one may be the cause.
 * @stalled_ns: When the last of those began to sleep.
 * @probes: What markpool_probes_get() has given it.
 * @burial: Frees it, a grace period after its last user has gone.
 */
struct markpool_recorder_state {
	struct kref users;
	struct markpool_buffer ring;
	u32 mask;
	unsigned int index;
	kuid_t uid;
	struct pid_namespace *pid_ns;
	bool privileged;
	struct markpool_recorder_cpu __percpu *cpus;
	atomic_t nr_stalled;
	u64 stalled_ns;
	unsigned long probes;
	struct rcu_work burial;
};

/* A bit for each recorder that has had a member on the CPU. */
DECLARE_PER_CPU(unsigned long, markpool_cpu_recorders);

extern struct markpool_recorder_state __rcu *markpool_recorders[BITS_PER_LONG];

/* The recorder whose bit is @index, or NULL. Interrupts must be off. */
static inline struct markpool_recorder_state *
markpool_recorder_at(unsigned int index)
{
	return rcu_dereference_sched(markpool_recorders[index]);
}

/* Has @recorder hear of this CPU from now on. */
static inline void
markpool_recorder_cover(const struct markpool_recorder_state *recorder)
{
	unsigned long *set = this_cpu_ptr(&markpool_cpu_recorders);

	if (unlikely(!test_bit(recorder->index, set)))
		set_bit(recorder->index, set);
}

/* As markpool_recorder_write(), with a @stack that is to follow the entry. */
static __always_inline void
markpool_recorder_write_stack(const struct markpool_recorder_state *recorder,
			      struct markpool_entry *entry,
			      struct markpool_stack stack)
{
	lockdep_assert_irqs_disabled();
	entry->cpu = smp_processor_id();
	markpool_ring_write(recorder->ring.base, recorder->mask, entry, stack);
}

u32 markpool_recorder_tid(const struct markpool_recorder_state *recorder,
			  struct task_struct *task);
void markpool_recorder_describe(const struct markpool_recorder_state *recorder,
				struct markpool_task *described,
				struct task_struct *task, bool is_member);
void markpool_recorder_write(const struct markpool_recorder_state *recorder,
			     struct markpool_entry *entry);

int markpool_ioctl_recorder(struct markpool_call *call);
struct markpool_recorder_state *markpool_recorder_get(int fd);
void markpool_recorder_put(struct markpool_recorder_state *recorder);
int markpool_recorders_init(void);
void markpool_recorders_exit(void);

#endif /* MARKPOOL_MONITOR_RECORDER_H */
