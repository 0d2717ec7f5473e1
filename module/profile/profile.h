/* SPDX-License-Identifier: GPL-2.0-only */
/* A process's profile: its call trees, its objects and the memory they take. */
#ifndef MARKPOOL_PROFILE_PROFILE_H
#define MARKPOOL_PROFILE_PROFILE_H

#include <linux/markpool_profile.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "../access.h"
#include "../process.h"

struct markpool_codemap;
struct markpool_sampler;
struct markpool_tree;
struct markpool_watcher;

/**
 * struct markpool_profile - What has been recorded of one process
 *
 * While the process lives, its lock guards every change here. Its end stops the
 * events, and after a grace period the profile shrinks to what a reader needs
 * and joins the dead. The events' handlers take no lock: what they use is set
 * before they start, and stays until that grace period is over.
 *
 * A foreign profile is one that is taken through a target's descriptor. It has no
 * watch and no sysfs directory, and lasts as the descriptor does.
 */
struct markpool_profile {
	/** @process: A reference, which keeps its directory; NULL if foreign. */
	struct markpool_process *process;
	/** @access: If it is foreign, the target's; else NULL. */
	struct markpool_access *access;
	/** @guard: The lock of the process, or of the target. */
	struct mutex *guard;
	/** @pid: The thread group, which the same structure holds. */
	struct pid *pid;
	/** @mm: Its address space, likewise. */
	struct mm_struct *mm;
	/** @uid: Whose quota it counts in. */
	kuid_t uid;
	/** @map: The loaded objects and their tables; NULL once dead. */
	struct markpool_codemap *map;
	/** @watcher: The watch on faults and blocking, or NULL. */
	struct markpool_watcher *watcher;
	/** @samples: How many the CPU tree holds. */
	atomic64_t samples;
	/** @sampler: The timers, while they run. */
	struct markpool_sampler *sampler;
	/** @hz: Their rate, or the last one. */
	u32 hz;
	/** @cpu_ns: The time sampled: while they run, the periods that ended. */
	atomic64_t cpu_ns;
	/** @bytes: Counted against the user's quota. */
	size_t bytes;

	/**
	 * @lock: Also taken, inside the process's, to change the fields from
	 * here to @objects_room, so that sysfs can read them under this one
	 * alone. Never held across an access to user memory.
	 */
	struct mutex lock;
	/** @trees: By enum markpool_part; NULL for one not started. */
	struct markpool_tree *trees[MARKPOOL_NR_PARTS];
	/** @objects: The object list. */
	char *objects;
	/** @objects_bytes: Its length. */
	size_t objects_bytes;
	/** @objects_room: The size of its buffer. */
	size_t objects_room;

	/** @burial: Runs a grace period after the process's end. */
	struct rcu_work burial;
	/** @dead_node: In the list of the dead, which one worker owns. */
	struct list_head dead_node;
	/** @discarded: The owner has no use for it after the process's end. */
	bool discarded;
};

void *markpool_profile_alloc(struct markpool_profile *profile, size_t bytes);
void markpool_profile_free(struct markpool_profile *profile, const void *memory,
			   size_t bytes);
int markpool_profile_add_tree(struct markpool_profile *profile,
			      enum markpool_part part, u32 capacity);
const char *markpool_profile_part(const struct markpool_profile *profile,
				  enum markpool_part part, size_t offset,
				  size_t *bytes);
void markpool_profile_shrink_trees(struct markpool_profile *profile);

#endif /* MARKPOOL_PROFILE_PROFILE_H */
