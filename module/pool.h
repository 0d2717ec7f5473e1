/* SPDX-License-Identifier: GPL-2.0-only */
/* A pool: its charge, its pins and how long they last. */
#ifndef MARKPOOL_POOL_H
#define MARKPOOL_POOL_H

#include <linux/fs.h>
#include <linux/kobject.h>
#include <linux/markpool.h>
#include <linux/refcount.h>
#include <linux/sched.h>
#include <linux/xarray.h>

#include "charge.h"
#include "pins.h"

/**
 * struct markpool_pool - A pool, as its creator and any forked copies see it
 *
 * The structure lasts as long as the device file that made it, and each mapping
 * holds that file, a child's too. The pins, the charge and the directory must
 * not wait for children, so they last only while @uses is above zero.
 */
struct markpool_pool {
	/** @kobj: The sysfs directory. @file and @lease hold a reference each. */
	struct kobject kobj;
	/** @file: The device file. It holds us; we do not hold it. */
	struct file *file;
	/** @mm: The creator's, held by mmgrab() so that it can be compared. */
	struct mm_struct *mm;
	/** @uid: Whose quota it counts against. */
	kuid_t uid;
	/** @id: The name of its directory. */
	u64 id;
	/** @name: What its creator calls it. */
	char name[MARKPOOL_NAME_MAX];
	/** @nr_pages: Its size. */
	unsigned long nr_pages;
	/** @nr_header_pages: How much of its start no seal touches. */
	unsigned long nr_header_pages;
	/** @zeroes: Pages of zeroes, made as faults need them. */
	struct xarray zeroes;
	/** @base: Its address, or 0. Set once, under the creator's mmap_lock. */
	unsigned long base;

	/**
	 * @uses: The creator's VMAs and its ioctls in progress; @file stands in
	 * for the first VMA until there is one.
	 */
	refcount_t uses;
	/**
	 * @lease: A file that is put when @uses reaches zero. That happens under
	 * mmap_lock, where the pool cannot be taken apart. A file's release runs
	 * later, yet before munmap() returns.
	 */
	struct file *lease;
	/** @process: The creator, valid during @uses. Its lock guards the rest. */
	struct markpool_process *process;
	/** @charge: Every page that is not trimmed, from the start. */
	struct markpool_charge charge;
	/** @pins: The same pages, once committed. */
	struct markpool_pins pins;
	/** @nr_pinned: A count of @pins that may be read without the lock. */
	unsigned long nr_pinned;
	/** @committed: Set once. May be read without the lock. */
	bool committed;
	/** @seals: The creator's. May be read without the lock. */
	u32 seals;
};

static inline struct markpool_pool *markpool_pool_of(struct kobject *kobj)
{
	return container_of(kobj, struct markpool_pool, kobj);
}

/* False in a child, which has only a copy of the pages. */
static inline bool markpool_pool_is_own(const struct markpool_pool *pool)
{
	return pool->mm == current->mm;
}

/* The address of a page of a pool that is mapped. */
static inline unsigned long
markpool_pool_address(const struct markpool_pool *pool, unsigned long index)
{
	return READ_ONCE(pool->base) + (index << PAGE_SHIFT);
}

static inline unsigned long markpool_pool_end(const struct markpool_pool *pool)
{
	return markpool_pool_address(pool, pool->nr_pages);
}

struct markpool_pool *markpool_pool_create(struct file *file,
					   struct markpool_create *arg);
void markpool_pool_detach(struct markpool_pool *pool);
void markpool_pool_unuse(struct markpool_pool *pool);
struct page *markpool_pool_zeroes(struct markpool_pool *pool, pgoff_t index);
int markpool_pool_pin(struct markpool_pool *pool);
void markpool_pool_unpin(struct markpool_pool *pool, unsigned long start,
			 unsigned long end);

#endif /* MARKPOOL_POOL_H */
