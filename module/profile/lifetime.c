// SPDX-License-Identifier: GPL-2.0-only
/* How a profile begins, outlives its process, and goes. */
#include <linux/compat.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <common/calltree.h>

#include "../target.h"
#include "dead.h"
#include "fault_events.h"
#include "lifetime.h"
#include "objects.h"
#include "record.h"
#include "sampler.h"
#include "sysfs.h"
#include "watch.h"

static void profile_destroy(struct markpool_profile *profile)
{
	struct markpool_process *process = profile->process;

	for (int part = 0; part < MARKPOOL_NR_PARTS; part++) {
		const struct markpool_tree *tree = profile->trees[part];

		if (tree)
			markpool_profile_free(
				profile, tree,
				MARKPOOL_TREE_BYTES(tree->capacity));
	}
	markpool_objects_drop_tables(profile);
	markpool_profile_free(profile, profile->objects, profile->objects_room);
	WARN_ON_ONCE(profile->bytes);
	mutex_destroy(&profile->lock);
	kfree(profile);
	if (process)
		markpool_process_put(process);
}

/* Removing the files waits for their readers, who alone can still see it. */
static void profile_evict(struct markpool_profile *profile)
{
	markpool_profile_hide(profile);
	profile->process->profile = NULL;
	profile_destroy(profile);
}

static void profile_bury(struct work_struct *work)
{
	struct markpool_profile *profile = container_of(
		to_rcu_work(work), struct markpool_profile, burial);

	markpool_watch_free(profile);
	markpool_objects_drop_tables(profile);
	markpool_profile_shrink_trees(profile);
	markpool_dead_add(profile);
}

/* The exiting process does not wait for the grace period: a worker does. */
static void profile_end(struct markpool_process *process)
{
	struct markpool_profile *profile = process->profile;

	markpool_sampler_stop(profile);
	markpool_watch_stop(profile);
	INIT_RCU_WORK(&profile->burial, profile_bury);
	queue_rcu_work(markpool_dead_queue, &profile->burial);
}

static int profile_create(struct markpool_process *process)
{
	struct markpool_profile *profile;
	int err;

	profile = kzalloc(sizeof(*profile), GFP_KERNEL_ACCOUNT);
	if (!profile)
		return -ENOMEM;
	profile->process = markpool_process_get(process);
	profile->guard = &process->lock;
	profile->pid = process->pid;
	profile->mm = process->mm;
	profile->uid = process->uid;
	mutex_init(&profile->lock);
	process->profile = profile;

	err = markpool_objects_init(profile) ?: markpool_profile_show(profile);
	if (err) {
		process->profile = NULL;
		profile_destroy(profile);
		return err;
	}
	process->on_end = profile_end;
	return 0;
}

/*
 * Returns the profile of a locked @target, which it begins if there is none; or
 * an error pointer: -ENOSPC or -ENOMEM.
 */
struct markpool_profile *
markpool_profile_foreign(struct markpool_target *target)
{
	struct markpool_profile *profile = target->profile;
	int err;

	lockdep_assert_held(&target->lock);
	if (profile)
		return profile;
	profile = kzalloc(sizeof(*profile), GFP_KERNEL_ACCOUNT);
	if (!profile)
		return ERR_PTR(-ENOMEM);
	profile->access = &target->access;
	profile->guard = &target->lock;
	profile->pid = target->pid;
	profile->mm = target->mm;
	profile->uid = current_uid();
	mutex_init(&profile->lock);
	err = markpool_objects_init(profile);
	if (err) {
		profile_destroy(profile);
		return ERR_PTR(err);
	}
	target->profile = profile;
	return profile;
}

/**
 * markpool_profile_destroy_foreign() - Undo markpool_profile_foreign()
 * @profile: The profile. Its target's monitor has no members left.
 *
 * Context: Waits for a grace period, after which no handler is using the profile
 * or the target's access.
 */
void markpool_profile_destroy_foreign(struct markpool_profile *profile)
{
	mutex_lock(profile->guard);
	markpool_sampler_stop(profile);
	mutex_unlock(profile->guard);
	synchronize_rcu();
	profile_destroy(profile);
}

static struct markpool_profile *lock_foreign(struct markpool_target *target,
					     bool create)
{
	struct markpool_profile *profile = ERR_PTR(-ENOENT);

	if (mutex_lock_killable(&target->lock))
		return ERR_PTR(-EINTR);
	if (create || target->profile)
		profile = markpool_profile_foreign(target);
	if (IS_ERR(profile))
		mutex_unlock(&target->lock);
	return profile;
}

/**
 * markpool_profile_lock() - Find a profile, and take its guard
 * @target: Whose profile, or NULL for the caller's own.
 * @create: Whether to begin one if there is none.
 *
 * Return: The profile, or an error pointer: -ENOENT if there is none, -EPERM
 * for a caller that only shares the process's memory, as after vfork(),
 * -EOPNOTSUPP for a 32-bit one, -ENOSPC, or as markpool_process_lock().
 */
struct markpool_profile *markpool_profile_lock(struct markpool_target *target,
					       bool create)
{
	struct markpool_process *process;
	int err = 0;

	if (in_compat_syscall())
		return ERR_PTR(-EOPNOTSUPP);
	if (target)
		return lock_foreign(target, create);
	if (!create) {
		process = markpool_process_find(current->mm);
		if (!process)
			return ERR_PTR(-ENOENT);
		markpool_process_put(process);
	}
	process = markpool_process_lock();
	if (IS_ERR(process))
		return ERR_CAST(process);

	if (process->pid != task_tgid(current))
		err = -EPERM;
	else if (!process->profile)
		err = create ? profile_create(process) : -ENOENT;
	if (!err) {
		markpool_process_note_privacy(process);
		return process->profile;
	}
	markpool_process_unlock(process);
	return ERR_PTR(err);
}

int __init markpool_profiles_init(void)
{
	int err = markpool_record_init();

	if (err)
		return err;
	err = markpool_fault_events_init();
	if (err)
		goto err_exit_record;
	err = markpool_dead_init(profile_evict);
	if (err)
		goto err_exit_fault_events;
	return 0;

err_exit_fault_events:
	markpool_fault_events_exit();
err_exit_record:
	markpool_record_exit();
	return err;
}

/* No process is live, but burials may still await their grace period. */
void markpool_profiles_exit(void)
{
	rcu_barrier();
	markpool_dead_exit();
	markpool_fault_events_exit();
	markpool_record_exit();
}
