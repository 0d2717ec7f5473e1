/* SPDX-License-Identifier: GPL-2.0-only */
/* What the watch keeps for each thread, where a handler can reach it. */
#ifndef MARKPOOL_PROFILE_THREADS_H
#define MARKPOOL_PROFILE_THREADS_H

#include <linux/sched.h>
#include <linux/spinlock.h>

#include "../limits.h"

#define MARKPOOL_THREAD_WAYS 32
#define MARKPOOL_THREAD_SETS (MARKPOOL_THREADS_MAX / MARKPOOL_THREAD_WAYS)

/**
 * struct markpool_thread - One thread's entry
 * @key: Its id and part of its start time, since ids are reused; 0 if free.
 * @phase: Its own enum markpool_phase.
 * @faults: How many of the faults that the kernel counts for it are explained.
 */
struct markpool_thread {
	u64 key;
	u32 phase;
	u32 faults;
};

/**
 * struct markpool_threads - A set-associative table of threads
 * @lock: Taken to give an entry a new key; looking one up needs no lock.
 *	It nests inside a run queue's lock, and nothing nests inside it.
 * @overflowed: Some thread has had to go without an entry.
 * @sets: The entries. A thread's exit is not announced, so its entry stays
 *	until another thread needs the room.
 */
struct markpool_threads {
	raw_spinlock_t lock;
	bool overflowed;
	struct markpool_thread sets[MARKPOOL_THREAD_SETS][MARKPOOL_THREAD_WAYS];
};

static inline u32 markpool_thread_faults(const struct task_struct *task)
{
	return READ_ONCE(task->min_flt) + READ_ONCE(task->maj_flt);
}

static inline bool markpool_has_realtime_policy(const struct task_struct *task)
{
	unsigned int policy = READ_ONCE(task->policy);

	return policy == SCHED_FIFO || policy == SCHED_RR ||
	       policy == SCHED_DEADLINE;
}

void markpool_threads_init(struct markpool_threads *threads);
struct markpool_thread *markpool_threads_get(struct markpool_threads *threads,
					     const struct task_struct *task);

#endif /* MARKPOOL_PROFILE_THREADS_H */
