// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether the owner of a descriptor or a file could still debug its process.
 *
 * Its proof shows only that it once could. ptrace_may_access() is not exported,
 * and could not be called from a probe, so this applies the same rules to ids,
 * capabilities and dumpability. Security modules have their say in the proof.
 */
#include <linux/capability.h>
#include <linux/user_namespace.h>

#include "access.h"
#include "compat.h"

/* Takes the caller as the owner. @access must be all zeroes. */
void markpool_access_init(struct markpool_access *access)
{
	access->owner = get_current_cred();
	access->privileged =
		ns_capable_noaudit(current_user_ns(), CAP_SYS_PTRACE);
}

void markpool_access_destroy(struct markpool_access *access)
{
	put_cred(access->owner);
}

/* Whoever made a user namespace has every capability in it, and below it. */
static bool is_capable_in(const struct markpool_access *access,
			  const struct user_namespace *ns)
{
	const struct cred *owner = access->owner;

	for (; ns->level > owner->user_ns->level; ns = ns->parent)
		if (ns->parent == owner->user_ns &&
		    uid_eq(ns->owner, owner->euid))
			return true;
	return ns == owner->user_ns && access->privileged;
}

static bool is_peer(const struct cred *owner, const struct cred *cred)
{
	return uid_eq(owner->fsuid, cred->uid) &&
	       uid_eq(owner->fsuid, cred->euid) &&
	       uid_eq(owner->fsuid, cred->suid) &&
	       gid_eq(owner->fsgid, cred->gid) &&
	       gid_eq(owner->fsgid, cred->egid) &&
	       gid_eq(owner->fsgid, cred->sgid) &&
	       owner->user_ns == cred->user_ns &&
	       cap_issubset(cred->cap_permitted, owner->cap_effective);
}

static bool may_debug(const struct markpool_access *access,
		      struct task_struct *thread, struct mm_struct *mm)
{
	const struct cred *cred = __task_cred(thread);

	if (!is_peer(access->owner, cred) &&
	    !is_capable_in(access, cred->user_ns))
		return false;
	/* commit_creds() changes the dumpability first, and then the ids. */
	smp_rmb();
	return markpool_thread_is_dumpable(thread, mm) ||
	       is_capable_in(access, &init_user_ns);
}

/**
 * markpool_access_holds() - Whether the owner may see what a thread does now
 * @access: Its right, which is revoked if it may not.
 * @thread: A thread of the target.
 * @mm: The target's address space.
 *
 * Context: Any. It takes no lock.
 * Return: True if it may.
 */
bool markpool_access_holds(struct markpool_access *access,
			   struct task_struct *thread, struct mm_struct *mm)
{
	bool holds;

	if (READ_ONCE(access->revoked))
		return false;
	rcu_read_lock();
	holds = may_debug(access, thread, mm);
	rcu_read_unlock();
	if (!holds)
		WRITE_ONCE(access->revoked, true);
	return holds;
}
