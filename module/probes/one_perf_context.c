// SPDX-License-Identifier: GPL-2.0-only
/* Does a task have one perf context, and not an array of them? */
#include <linux/sched.h>

static inline void probe(struct task_struct *task)
{
	task->perf_event_ctxp = NULL;
}
