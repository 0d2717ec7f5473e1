// SPDX-License-Identifier: GPL-2.0-only
/* What the watch keeps for each thread, where a handler can reach it. */
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/pid.h>
#include <linux/pid_namespace.h>

#include "threads.h"

void markpool_threads_init(struct markpool_threads *threads)
{
	raw_spin_lock_init(&threads->lock);
}

static u64 key_of(const struct task_struct *task)
{
	return task->start_time << 32 | (u32)task->pid;
}

static bool is_vacant(const struct markpool_thread *entry)
{
	const struct task_struct *task;
	bool vacant;

	if (!entry->key)
		return true;
	rcu_read_lock();
	task = pid_task(find_pid_ns((u32)entry->key, &init_pid_ns),
			PIDTYPE_PID);
	vacant = !task || key_of(task) != entry->key;
	rcu_read_unlock();
	return vacant;
}

static struct markpool_thread *lookup(struct markpool_thread *set, u64 key)
{
	for (int way = 0; way < MARKPOOL_THREAD_WAYS; way++)
		/* Pairs with claim(): the rest of the entry is the new one. */
		if (smp_load_acquire(&set[way].key) == key)
			return &set[way];
	return NULL;
}

static struct markpool_thread *claim(struct markpool_threads *threads,
				     struct markpool_thread *set,
				     const struct task_struct *task)
{
	lockdep_assert_held(&threads->lock);
	for (int way = 0; way < MARKPOOL_THREAD_WAYS; way++) {
		struct markpool_thread *entry = &set[way];

		if (!is_vacant(entry))
			continue;
		entry->phase = 0;
		/* It may have had faults recorded while it had no entry. */
		entry->faults =
			threads->overflowed ? markpool_thread_faults(task) : 0;
		/* Pairs with lookup(). */
		smp_store_release(&entry->key, key_of(task));
		return entry;
	}
	threads->overflowed = true;
	return NULL;
}

/*
 * Finds the entry of @task, or gives it one. Returns NULL if live threads fill
 * its set. Any context but an NMI may call this.
 */
struct markpool_thread *markpool_threads_get(struct markpool_threads *threads,
					     const struct task_struct *task)
{
	struct markpool_thread *set =
		threads->sets[hash_32(task->pid, ilog2(MARKPOOL_THREAD_SETS))];
	struct markpool_thread *entry = lookup(set, key_of(task));
	unsigned long flags;

	if (entry)
		return entry;
	raw_spin_lock_irqsave(&threads->lock, flags);
	entry = lookup(set, key_of(task)) ?: claim(threads, set, task);
	raw_spin_unlock_irqrestore(&threads->lock, flags);
	return entry;
}
