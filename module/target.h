/* SPDX-License-Identifier: GPL-2.0-only */
/* Another process, over which the holder of a descriptor has proved its rights. */
#ifndef MARKPOOL_TARGET_H
#define MARKPOOL_TARGET_H

#include <linux/mutex.h>

#include "access.h"
#include "call.h"

struct markpool_monitor_state;
struct markpool_process;
struct markpool_profile;

/**
 * struct markpool_target - What a descriptor from MARKPOOL_IOC_ATTACH stands for
 */
struct markpool_target {
	/** @pid: The thread group. */
	struct pid *pid;
	/** @mm: The address space that the proof was for. Held by mmgrab(). */
	struct mm_struct *mm;
	/** @access: Whether whoever attached could still debug it. */
	struct markpool_access access;
	/**
	 * @lock: Guards the fields below. Take it before a process's lock, and
	 * never under mmap_lock.
	 */
	struct mutex lock;
	/** @process: Holds the seal if there is no live process; or NULL. */
	struct markpool_process *process;
	/** @profile: Its tables and samples, which are the owner's; or NULL. */
	struct markpool_profile *profile;
	/** @monitor: Set once, with release order: mmap() cannot take @lock. */
	struct markpool_monitor_state *monitor;
};

int markpool_ioctl_attach(struct markpool_call *call);
struct task_struct *markpool_target_lock(struct markpool_target *target);
void markpool_target_unlock(struct markpool_target *target,
			    struct task_struct *thread);

#endif /* MARKPOOL_TARGET_H */
