// SPDX-License-Identifier: GPL-2.0-only
/* Giving each thread of a running process something that new threads inherit. */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "cover.h"

static int give(struct markpool_cover *cover, struct task_struct *thread)
{
	struct rw_semaphore *exec_lock = &thread->signal->exec_update_lock;
	int err;

	if (!cover->access)
		return cover->give(cover, thread);
	/*
	 * Without the lock, an exec could turn the thread into a setuid
	 * program.
	 */
	err = down_read_killable(exec_lock);
	if (err)
		return err;
	if (READ_ONCE(thread->mm) != cover->mm)
		err = -ESRCH;
	else if (!markpool_access_holds(cover->access, thread, cover->mm))
		err = -EPERM;
	else
		err = cover->give(cover, thread);
	up_read(exec_lock);
	return err;
}

/* Returns 1 if it had to let go of the list, 0 if not, or a negative errno. */
static int cover_pass(struct markpool_cover *cover)
{
	struct task_struct *leader, *thread;
	struct signal_struct *signal;
	int result = -ESRCH;

	rcu_read_lock();
	leader = pid_task(cover->pid, PIDTYPE_TGID);
	if (!leader)
		goto out_unlock;
	/* An exec can free the leader, but each thread keeps this. */
	signal = leader->signal;
	__for_each_thread(signal, thread) {
		bool listed;
		int err;

		if (thread->flags & PF_EXITING ||
		    READ_ONCE(thread->mm) != cover->mm)
			continue;
		result = max(result, 0);
		if (!cover->lacks(cover, thread))
			continue;
		get_task_struct(thread);
		rcu_read_unlock();
		err = give(cover, thread);
		cond_resched();
		rcu_read_lock();
		listed = pid_alive(thread);
		put_task_struct(thread);

		result = err && err != -ESRCH ? err : 1;
		if (result < 0 || !listed)
			break;
	}
out_unlock:
	rcu_read_unlock();
	return result;
}

/**
 * markpool_cover_threads() - Go over the threads until none is lacking
 * @cover: The job. After an error some threads may have been given theirs.
 *
 * Context: Sleeps. No thread is stopped.
 * Return: 0; -ESRCH if the process has ended or runs another program; -EPERM if
 * the access does not hold; -EINTR; or what giving failed with.
 */
int markpool_cover_threads(struct markpool_cover *cover)
{
	int result;

	/* A thread that is still lacking may start another meanwhile. */
	do {
		if (fatal_signal_pending(current))
			return -EINTR;
		result = cover_pass(cover);
	} while (result > 0);
	return result;
}
