// SPDX-License-Identifier: GPL-2.0-only
/* Can a task that has gone to sleep stay on its run queue? */
#include <linux/sched.h>

static inline bool probe(struct task_struct *task)
{
	return task_is_runnable(task);
}
