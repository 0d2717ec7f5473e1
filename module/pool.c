// SPDX-License-Identifier: GPL-2.0-only
/* A pool: its charge, its pins and how long they last. */
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "pool.h"
#include "process.h"
#include "quota.h"
#include "sysfs.h"

/* No process maps a page of zeroes more often, so its counts cannot overflow. */
#define PAGES_PER_ZEROES 256

static void pool_free(struct kobject *kobj)
{
	struct markpool_pool *pool = markpool_pool_of(kobj);
	unsigned long index;
	struct page *page;

	xa_for_each(&pool->zeroes, index, page)
		put_page(page);
	xa_destroy(&pool->zeroes);
	markpool_quota_return(pool->uid, MARKPOOL_RESOURCE_POOLS, 1);
	mmdrop(pool->mm);
	kfree(pool);
}

static void pool_get_ownership(MARKPOOL_OWNERSHIP_CONST struct kobject *kobj,
			       kuid_t *uid, kgid_t *gid)
{
	*uid = container_of(kobj, struct markpool_pool, kobj)->process->owner;
}

static const struct kobj_type pool_ktype = {
	.release = pool_free,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = markpool_pool_groups,
	.get_ownership = pool_get_ownership,
};

static void pool_count_pins(struct markpool_pool *pool)
{
	markpool_process_count_pins(pool->process,
				    pool->pins.nr_pages - pool->nr_pinned);
	WRITE_ONCE(pool->nr_pinned, pool->pins.nr_pages);
}

/*
 * With no use left, nothing else can reach what the process's lock guards. Nor
 * may this wait for that lock: it can run in whoever was passed the descriptor.
 */
static int lease_release(struct inode *inode, struct file *file)
{
	struct markpool_pool *pool = file->private_data;

	markpool_pins_clear(&pool->pins);
	pool_count_pins(pool);
	markpool_charge_destroy(&pool->charge);
	kobject_del(&pool->kobj);
	markpool_process_put(pool->process);
	kobject_put(&pool->kobj);
	return 0;
}

static const struct file_operations lease_fops = {
	.owner = THIS_MODULE,
	.release = lease_release,
};

static struct markpool_pool *pool_alloc(struct file *file,
					const struct markpool_create *arg)
{
	kuid_t uid = current_uid();
	struct markpool_pool *pool;
	int err;

	err = markpool_quota_take(uid, MARKPOOL_RESOURCE_POOLS, 1);
	if (err)
		return ERR_PTR(err);
	pool = kzalloc(sizeof(*pool), GFP_KERNEL_ACCOUNT);
	if (!pool) {
		markpool_quota_return(uid, MARKPOOL_RESOURCE_POOLS, 1);
		return ERR_PTR(-ENOMEM);
	}

	kobject_init(&pool->kobj, &pool_ktype);
	pool->file = file;
	pool->mm = current->mm;
	mmgrab(pool->mm);
	pool->uid = uid;
	strscpy(pool->name, arg->name, sizeof(pool->name));
	pool->nr_pages = PHYS_PFN(arg->bytes);
	pool->nr_header_pages = PHYS_PFN(arg->header_bytes);
	xa_init_flags(&pool->zeroes, XA_FLAGS_ACCOUNT);
	refcount_set(&pool->uses, 1);
	markpool_pins_init(&pool->pins);
	return pool;
}

/* Gives the pool its directory and its lease, or neither. */
static int pool_join_process(struct markpool_pool *pool)
{
	struct markpool_process *process = markpool_process_lock();
	int err;

	if (IS_ERR(process))
		return PTR_ERR(process);

	pool->process = process;
	pool->id = ++process->last_pool_id;
	err = kobject_add(&pool->kobj, process->pools_dir, "%llu", pool->id);
	if (err)
		goto out_unlock;

	pool->lease = anon_inode_getfile("[markpool-lease]", &lease_fops, pool,
					 O_RDONLY);
	if (IS_ERR(pool->lease)) {
		err = PTR_ERR(pool->lease);
		kobject_del(&pool->kobj);
		goto out_unlock;
	}
	kobject_get(&pool->kobj);
	markpool_process_get(process);
out_unlock:
	markpool_process_unlock(process);
	return err;
}

/**
 * markpool_pool_create() - Make a pool for the caller, and charge for it
 * @file: The device file that is to hold it, until markpool_pool_detach().
 * @arg: A valid request. Receives the limit needed, with -EDQUOT.
 *
 * The charge comes before the mapping because the mapping is locked.
 *
 * Context: Sleeps; takes the process's lock.
 * Return: The pool, or an error pointer.
 */
struct markpool_pool *markpool_pool_create(struct file *file,
					   struct markpool_create *arg)
{
	struct markpool_pool *pool = pool_alloc(file, arg);
	int err;

	if (IS_ERR(pool))
		return pool;

	markpool_charge_init(&pool->charge);
	err = markpool_charge_raise(&pool->charge, PHYS_PFN(arg->bytes), NULL,
				    &arg->out_memlock_needed);
	if (err)
		goto err_uncharge;

	err = pool_join_process(pool);
	if (err)
		goto err_uncharge;
	return pool;

err_uncharge:
	markpool_charge_destroy(&pool->charge);
	kobject_put(&pool->kobj);
	return ERR_PTR(err);
}

/* Drops one of @pool's uses, in any context, with or without mmap_lock. */
void markpool_pool_unuse(struct markpool_pool *pool)
{
	if (refcount_dec_and_test(&pool->uses))
		fput(pool->lease);
}

/* Drops the device file's hold on a @pool that nobody has mapped. It sleeps. */
void markpool_pool_detach(struct markpool_pool *pool)
{
	if (!pool->base)
		markpool_pool_unuse(pool);
	kobject_put(&pool->kobj);
}

/**
 * markpool_pool_zeroes() - Get what a page of a pool holds until it is written
 * @pool: The pool. It has its own, as a fault locks them.
 * @index: The page.
 *
 * Context: Sleeps.
 * Return: A reference to a page of zeroes, or NULL if memory is short.
 */
struct page *markpool_pool_zeroes(struct markpool_pool *pool, pgoff_t index)
{
	unsigned long slot = index / PAGES_PER_ZEROES;
	struct page *page;

	while (!(page = xa_load(&pool->zeroes, slot))) {
		int err;

		page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!page)
			return NULL;
		err = xa_insert(&pool->zeroes, slot, page, GFP_KERNEL);
		if (err)
			put_page(page);
		if (err == -ENOMEM)
			return NULL;
	}
	get_page(page);
	return page;
}

/**
 * markpool_pool_pin() - Fault in and pin every page of a pool, or none
 * @pool: The caller's own pool, mapped and not committed.
 *
 * Context: Under the process's lock. Takes mmap_lock.
 * Return: 0, -EFAULT, -ENOMEM or -EINTR.
 */
int markpool_pool_pin(struct markpool_pool *pool)
{
	unsigned long end = markpool_pool_end(pool);
	long bytes;

	lockdep_assert_held(&pool->process->lock);
	for (unsigned long at = pool->base; at < end; at += bytes) {
		bytes = markpool_pins_add(&pool->pins, current->mm, at, end,
					  false);
		/* A pool has no large folios: another mapping has replaced it. */
		if (pool->pins.last_large)
			bytes = -EFAULT;
		if (bytes < 0) {
			markpool_pins_clear(&pool->pins);
			return bytes;
		}
	}
	pool_count_pins(pool);
	WRITE_ONCE(pool->committed, true);
	return 0;
}

/**
 * markpool_pool_unpin() - Let go of part of a pool, and stop charging for it
 * @pool: The caller's own pool, committed.
 * @start: The address of the part.
 * @end: Its end.
 *
 * Context: Under the process's lock.
 */
void markpool_pool_unpin(struct markpool_pool *pool, unsigned long start,
			 unsigned long end)
{
	lockdep_assert_held(&pool->process->lock);
	markpool_pins_drop(&pool->pins, start, end);
	pool_count_pins(pool);
	markpool_charge_lower(&pool->charge, pool->pins.nr_pages);
}
