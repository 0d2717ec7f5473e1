// SPDX-License-Identifier: GPL-2.0-only
/* Who holds the lock that the current thread waits for, by the lock's own word. */
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <uapi/linux/futex.h>
#include <asm/syscall.h>

#include "holder.h"

/* The word of one of glibc's plain mutexes, while a thread waits for it. */
#define CONTENDED 2

/* Such a mutex has its owner's id this many words on. */
#define OWNER_WORD 2

/* What the futex call with @arguments would have as an owner, were it a lock's. */
static u32 read_owner(const unsigned long arguments[6])
{
	const u32 __user *words = (const u32 __user *)arguments[0];
	u32 expected = arguments[2], owner;

	switch (arguments[1] & FUTEX_CMD_MASK) {
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		return get_user(owner, words) ? 0 : owner & FUTEX_TID_MASK;
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		/* A robust mutex has its owner in the word, inheriting or not. */
		if (expected & FUTEX_WAITERS)
			return expected & FUTEX_TID_MASK;
		if (expected != CONTENDED ||
		    get_user(owner, &words[OWNER_WORD]))
			return 0;
		return owner;
	default:
		return 0;
	}
}

/**
 * markpool_find_holder() - Find the thread that the current one is waiting for
 * @pid_ns: The namespace in which to count the answer.
 *
 * A futex that is no lock may have any number in the owner's place. So the answer
 * must be a thread of this process, or for a shared futex one of the same user.
 *
 * Context: Inside futex(), with interrupts and page faults off.
 * Return: The holder's id, or 0.
 */
u32 markpool_find_holder(struct pid_namespace *pid_ns)
{
	unsigned long arguments[6];
	struct task_struct *task;
	u32 owner, holder = 0;

	syscall_get_arguments(current, task_pt_regs(current), arguments);
	owner = read_owner(arguments);
	if (!owner)
		return 0;
	rcu_read_lock();
	task = pid_task(find_vpid(owner), PIDTYPE_PID);
	if (task && task != current && !(task->flags & PF_KTHREAD) &&
	    (same_thread_group(task, current) ||
	     (!(arguments[1] & FUTEX_PRIVATE_FLAG) &&
	      uid_eq(task_uid(task), current_uid()))))
		holder = task_pid_nr_ns(task, pid_ns);
	rcu_read_unlock();
	return holder;
}
