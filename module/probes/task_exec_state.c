// SPDX-License-Identifier: GPL-2.0-only
/* Is it the task, not the mm, that knows whether a process is dumpable? */
#include <linux/sched.h>
#include <linux/sched/exec_state.h>

static inline bool probe(const struct task_struct *task)
{
	return rcu_dereference(task->exec_state)->dumpable;
}
