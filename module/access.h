/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether the owner of a descriptor or a file could still debug its process. */
#ifndef MARKPOOL_ACCESS_H
#define MARKPOOL_ACCESS_H

#include <linux/cred.h>
#include <linux/sched.h>

/**
 * struct markpool_access - An owner's right to see the stacks of a process
 * @owner: Its credentials: for a target, those with which it attached.
 * @privileged: Those have CAP_SYS_PTRACE in their own user namespace.
 * @revoked: Some thread was found to be beyond its reach. This is never undone.
 */
struct markpool_access {
	const struct cred *owner;
	bool privileged;
	bool revoked;
};

void markpool_access_init(struct markpool_access *access);
void markpool_access_destroy(struct markpool_access *access);
bool markpool_access_holds(struct markpool_access *access,
			   struct task_struct *thread, struct mm_struct *mm);

#endif /* MARKPOOL_ACCESS_H */
