/* SPDX-License-Identifier: GPL-2.0-only */
/* Giving each thread of a running process something that new threads inherit. */
#ifndef MARKPOOL_COVER_H
#define MARKPOOL_COVER_H

#include "access.h"

/**
 * struct markpool_cover - One such job, inside the structure that it is for
 * @pid: The thread group.
 * @mm: Its address space. Threads with another are left alone.
 * @access: What must hold for each thread, or NULL if the process is the caller's.
 * @lacks: Whether a thread has yet to be given it. Called under RCU.
 * @give: Gives it, and may sleep. Returns 0, -ESRCH for a thread that is
 *	exiting, or another negative errno, which ends the job.
 */
struct markpool_cover {
	struct pid *pid;
	struct mm_struct *mm;
	struct markpool_access *access;
	bool (*lacks)(struct markpool_cover *cover, struct task_struct *thread);
	int (*give)(struct markpool_cover *cover, struct task_struct *thread);
};

int markpool_cover_threads(struct markpool_cover *cover);

#endif /* MARKPOOL_COVER_H */
