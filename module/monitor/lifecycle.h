/* SPDX-License-Identifier: GPL-2.0-only */
/* Following the members of monitors through fork, exec and exit. */
#ifndef MARKPOOL_MONITOR_LIFECYCLE_H
#define MARKPOOL_MONITOR_LIFECYCLE_H

#include <linux/binfmts.h>

#include "../compat.h"

void markpool_follow_fork(void *unused, struct task_struct *parent,
			  struct task_struct *child);
void markpool_follow_exec(void *unused, struct task_struct *task, pid_t old_pid,
			  struct linux_binprm *program);
void markpool_follow_exit(void *unused, MARKPOOL_EXIT_PARAMETERS(task));
void markpool_follow_signal(void *unused, int number,
			    struct kernel_siginfo *info,
			    struct task_struct *task, int group, int result);

#endif /* MARKPOOL_MONITOR_LIFECYCLE_H */
