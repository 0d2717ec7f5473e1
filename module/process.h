/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module keeps for one address space. */
#ifndef MARKPOOL_PROCESS_H
#define MARKPOOL_PROCESS_H

#include <linux/kobject.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/sched.h>

#include "access.h"
#include "charge.h"
#include "pins.h"

struct markpool_profile;

/**
 * struct markpool_process - An address space that has used the module
 *
 * It is live, and found by its mm, from the first markpool_process_lock() until
 * it ends: at exit, at exec, or if the program unmaps its anchor. The anchor is
 * one inaccessible page that fork() does not copy, and the only reference to a
 * file whose release ends the process. An address space that is sealed only from
 * outside has an unlisted process instead, which ends with that descriptor.
 *
 * The structure and its sysfs directory last until the final reference goes.
 * While the process is live it holds the module; whoever keeps a reference
 * after that must hold the module too, or drop it when the module exits.
 *
 * Lock order: a target's lock, @lock, then mmap_lock. Nothing that mmap_lock
 * calls may take @lock, and neither may a sysfs attribute, since directories are
 * removed under it. The process can hold @lock for as long as it likes, by
 * stalling a fault, so no other process may have to wait for it, but for one that
 * has attached to it.
 */
struct markpool_process {
	/** @refs: Keeps @kobj in sysfs. Its children hold @kobj itself. */
	refcount_t refs;
	/** @kobj: The sysfs directory. */
	struct kobject kobj;
	/** @pools_dir: Its ``pools/``. */
	struct kobject *pools_dir;
	/** @id: Its name, never used again while the module is loaded. */
	u64 id;
	/** @mm: Held by mmgrab(), so that no other gets the same address. */
	struct mm_struct *mm;
	/** @pid: The thread group. */
	struct pid *pid;
	/**
	 * @access: The right of its credentials at the start, to which the sysfs
	 * files belong. It is revoked once the profile may hold a secret.
	 */
	struct markpool_access access;
	/** @uid: The real user at the start: who is held to the quotas. */
	kuid_t uid;
	/** @owner: Who owns the sysfs files: that user, or root. */
	kuid_t owner;
	/** @comm: The name at the start, to show once the process is gone. */
	char comm[TASK_COMM_LEN];
	/** @nr_pinned: Pages in @pins and in its pools. */
	atomic_long_t nr_pinned;
	/** @late_faults: Counted by the profiler's watch. */
	atomic64_t late_faults;
	/** @node: In the table of live processes, under that table's lock. */
	struct hlist_node node;

	/** @lock: Guards the fields below, and the process's pools. */
	struct mutex lock;
	/** @ended: Set once. May be read without @lock. */
	bool ended;
	/** @dumpable: As it was last seen. May be read without @lock. */
	bool dumpable;
	/** @sealed: Set by the process seal. May be read without @lock. */
	bool sealed;
	/** @last_pool_id: The name of the newest directory in @pools_dir. */
	u64 last_pool_id;
	/** @pins: What the process seal holds. */
	struct markpool_pins pins;
	/** @charge: The charge for @pins. */
	struct markpool_charge charge;
	/** @profile: The profiler's, or NULL. */
	struct markpool_profile *profile;
	/**
	 * @on_end: If set, called once when the process ends: under @lock, with
	 * no other lock held, in any task. The mappings may be gone by then.
	 */
	void (*on_end)(struct markpool_process *process);
};

static inline struct markpool_process *markpool_process_of(struct kobject *kobj)
{
	return container_of(kobj, struct markpool_process, kobj);
}

static inline struct markpool_process *
markpool_process_get(struct markpool_process *process)
{
	refcount_inc(&process->refs);
	return process;
}

/*
 * One of its threads calls this before it adds to the profile. To be dumpable
 * again later must not disclose what was recorded while the process was private.
 */
static inline void
markpool_process_note_privacy(struct markpool_process *process)
{
	if (!markpool_access_holds(&process->access, current, process->mm))
		smp_wmb(); /* Pairs with markpool_process_may_read(). */
}

struct markpool_process *markpool_process_find(const struct mm_struct *mm);
struct markpool_process *markpool_process_lock_live(const struct mm_struct *mm);
struct markpool_process *markpool_process_lock(void);
void markpool_process_unlock(struct markpool_process *process);
struct markpool_process *
markpool_process_create_unlisted(struct task_struct *thread,
				 struct mm_struct *mm);
void markpool_process_destroy_unlisted(struct markpool_process *process);
void markpool_process_put(struct markpool_process *process);
void markpool_process_count_pins(struct markpool_process *process, long delta);
bool markpool_process_may_read(const struct markpool_process *process);
bool markpool_is_anchor(const struct vm_area_struct *vma);

#endif /* MARKPOOL_PROCESS_H */
