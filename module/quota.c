// SPDX-License-Identifier: GPL-2.0-only
/* Per-user bounds on the kernel objects that RLIMIT_MEMLOCK does not cover. */
#include <linux/hashtable.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "limits.h"
#include "quota.h"

static unsigned long quota_limit(enum markpool_resource resource)
{
	const unsigned long limits[MARKPOOL_NR_RESOURCES] = {
		[MARKPOOL_RESOURCE_POOLS] = MARKPOOL_USER_POOLS_MAX,
		[MARKPOOL_RESOURCE_PROFILE_BYTES] =
			MARKPOOL_USER_PROFILE_BYTES_MAX,
		[MARKPOOL_RESOURCE_RECORDERS] = MARKPOOL_USER_RECORDERS_MAX,
	};

	return limits[resource];
}

/* Exists while its user holds anything. */
struct quota {
	struct hlist_node node;
	kuid_t uid;
	unsigned long used[MARKPOOL_NR_RESOURCES];
};

/* Guards the table and its entries. No other lock of ours nests inside. */
static DEFINE_MUTEX(quota_lock);
static DEFINE_HASHTABLE(quota_table, 6);

static struct quota *quota_find(kuid_t uid)
{
	struct quota *quota;

	lockdep_assert_held(&quota_lock);
	hash_for_each_possible(quota_table, quota, node, __kuid_val(uid))
		if (uid_eq(quota->uid, uid))
			return quota;
	return NULL;
}

static struct quota *quota_create(kuid_t uid)
{
	struct quota *quota = kzalloc(sizeof(*quota), GFP_KERNEL);

	if (quota) {
		quota->uid = uid;
		hash_add(quota_table, &quota->node, __kuid_val(uid));
	}
	return quota;
}

static void quota_destroy_if_unused(struct quota *quota)
{
	if (memchr_inv(quota->used, 0, sizeof(quota->used)))
		return;
	hash_del(&quota->node);
	kfree(quota);
}

/*
 * Counts @amount of @resource against the limit of @uid. It sleeps. Returns 0,
 * -ENOSPC if that would pass the limit, or -ENOMEM.
 */
int markpool_quota_take(kuid_t uid, enum markpool_resource resource,
			unsigned long amount)
{
	struct quota *quota;
	int err = 0;

	mutex_lock(&quota_lock);
	quota = quota_find(uid) ?: quota_create(uid);
	if (!quota) {
		err = -ENOMEM;
		goto out_unlock;
	}
	if (size_add(quota->used[resource], amount) > quota_limit(resource))
		err = -ENOSPC;
	else
		quota->used[resource] += amount;
	quota_destroy_if_unused(quota);
out_unlock:
	mutex_unlock(&quota_lock);
	return err;
}

/* Undoes markpool_quota_take(), wholly, in part or for 0. It sleeps. */
void markpool_quota_return(kuid_t uid, enum markpool_resource resource,
			   unsigned long amount)
{
	struct quota *quota;

	if (!amount)
		return;

	mutex_lock(&quota_lock);
	quota = quota_find(uid);
	if (!WARN_ON_ONCE(!quota || quota->used[resource] < amount)) {
		quota->used[resource] -= amount;
		quota_destroy_if_unused(quota);
	}
	mutex_unlock(&quota_lock);
}
