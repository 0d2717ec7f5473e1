// SPDX-License-Identifier: GPL-2.0-only
/* The profiles of processes that have ended, kept within a bound per user. */
#include <linux/list.h>
#include <linux/mm.h>

#include "../limits.h"
#include "dead.h"

struct workqueue_struct *markpool_dead_queue;

/* Newest first. */
static LIST_HEAD(dead_list);
static void (*evict_profile)(struct markpool_profile *profile);

static void dead_remove(struct markpool_profile *profile)
{
	list_del(&profile->dead_node);
	evict_profile(profile);
}

static void reap_discarded(struct work_struct *work)
{
	struct markpool_profile *profile, *next;

	list_for_each_entry_safe(profile, next, &dead_list, dead_node)
		if (READ_ONCE(profile->discarded))
			dead_remove(profile);
}

static DECLARE_WORK(reaper, reap_discarded);

/*
 * Keeps @profile, whatever its size, unless it was discarded. Its user's oldest
 * ones make room. Only an item of markpool_dead_queue may call this.
 */
void markpool_dead_add(struct markpool_profile *profile)
{
	struct markpool_profile *older, *next;
	size_t bytes = profile->bytes;
	unsigned int count = 1;

	if (READ_ONCE(profile->discarded)) {
		evict_profile(profile);
		return;
	}
	list_for_each_entry_safe(older, next, &dead_list, dead_node) {
		if (!uid_eq(older->process->uid, profile->process->uid))
			continue;
		bytes += older->bytes;
		if (++count > MARKPOOL_USER_DEAD_PROFILES_MAX ||
		    bytes > MARKPOOL_USER_DEAD_BYTES_MAX)
			dead_remove(older);
	}
	list_add(&profile->dead_node, &dead_list);
}

/*
 * Has @profile removed once its process has ended. Any context may call this. A
 * sysfs attribute cannot remove itself, so a worker does it.
 */
void markpool_dead_discard(struct markpool_profile *profile)
{
	WRITE_ONCE(profile->discarded, true);
	queue_work(markpool_dead_queue, &reaper);
}

int __init markpool_dead_init(void (*evict)(struct markpool_profile *profile))
{
	evict_profile = evict;
	markpool_dead_queue = alloc_ordered_workqueue("markpool", 0);
	return markpool_dead_queue ? 0 : -ENOMEM;
}

static void reap_all(struct work_struct *work)
{
	struct markpool_profile *profile, *next;

	list_for_each_entry_safe(profile, next, &dead_list, dead_node)
		dead_remove(profile);
}

/* Until the last file has gone, a discard can still queue the reaper. */
void markpool_dead_exit(void)
{
	static DECLARE_WORK(last, reap_all);

	queue_work(markpool_dead_queue, &last);
	flush_work(&last);
	destroy_workqueue(markpool_dead_queue);
}
