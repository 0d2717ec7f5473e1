// SPDX-License-Identifier: GPL-2.0-only
/* The ioctls on pools: what each one accepts, and in which state. */
#include <linux/markpool.h>
#include <linux/overflow.h>
#include <linux/string.h>

#include "mapping.h"
#include "pool.h"
#include "pool_ioctl.h"
#include "process.h"

#define SEALS_ALL (MARKPOOL_SEAL_ALLOC | MARKPOOL_SEAL_WRITE)

static u64 to_bytes(unsigned long nr_pages)
{
	return (u64)nr_pages << PAGE_SHIFT;
}

int markpool_ioctl_create(struct markpool_call *call)
{
	struct markpool_create *arg = call->arg;
	struct markpool_pool *pool;

	if (arg->flags)
		return -EOPNOTSUPP;
	if (!arg->bytes ||
	    !IS_ALIGNED(arg->bytes | arg->header_bytes, PAGE_SIZE) ||
	    arg->header_bytes > arg->bytes ||
	    !memchr(arg->name, 0, sizeof(arg->name)))
		return -EINVAL;
	/* Trimmed ranges use offsets of up to twice the size. */
	if (arg->bytes > LONG_MAX)
		return -ENOMEM;
	if (READ_ONCE(call->file->private_data))
		return -EBUSY;

	pool = markpool_pool_create(call->file, arg);
	if (IS_ERR(pool))
		return markpool_call_fail(call, PTR_ERR(pool));

	if (cmpxchg(&call->file->private_data, NULL, pool)) {
		markpool_pool_detach(pool);
		return -EBUSY;
	}
	return 0;
}

static int pool_commit(struct markpool_pool *pool)
{
	int kinds;

	if (pool->committed)
		return -EBUSY;
	kinds = markpool_mapping_kinds(pool, pool->base,
				       markpool_pool_end(pool));
	if (kinds < 0)
		return kinds;
	if (kinds != MARKPOOL_RANGE_WRITABLE)
		return -EFAULT;
	return markpool_pool_pin(pool);
}

int markpool_ioctl_commit(struct markpool_call *call)
{
	const struct markpool_commit *arg = call->arg;
	struct markpool_pool *pool;
	int err;

	if (arg->flags)
		return -EOPNOTSUPP;
	pool = markpool_mapping_get_pool(arg->address);
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	if (!markpool_pool_is_own(pool)) {
		err = -EPERM;
	} else if (mutex_lock_killable(&pool->process->lock)) {
		err = -EINTR;
	} else {
		err = pool_commit(pool);
		mutex_unlock(&pool->process->lock);
	}
	markpool_mapping_put_pool(pool);
	return err;
}

/* What lies past the header, in the caller's view of the pool. */
static int contents_kinds(const struct markpool_pool *pool)
{
	return markpool_mapping_kinds(
		pool, markpool_pool_address(pool, pool->nr_header_pages),
		markpool_pool_end(pool));
}

/* Finds all that would stop a seal, before the trim destroys anything. */
static int seal_check(const struct markpool_pool *pool,
		      const struct markpool_seal *arg)
{
	unsigned long start = pool->base + arg->trim_offset;
	int kinds;

	if (arg->trim_bytes) {
		if (arg->trim_offset < to_bytes(pool->nr_header_pages) ||
		    arg->trim_offset + arg->trim_bytes >
			    to_bytes(pool->nr_pages))
			return -EINVAL;
		kinds = markpool_mapping_kinds(pool, start,
					       start + arg->trim_bytes);
		if (kinds < 0)
			return kinds;
		if (kinds & MARKPOOL_RANGE_MISSING)
			return -EFAULT;
		if (kinds & MARKPOOL_RANGE_SEALED)
			return -EPERM;
	}
	if (!(arg->seals & MARKPOOL_SEAL_WRITE))
		return 0;
	kinds = contents_kinds(pool);
	return kinds < 0 ? kinds : markpool_range_may_seal(kinds);
}

/* @trimmed_end receives how far the trim got, whatever the result. */
static int seal_mappings(const struct markpool_pool *pool,
			 const struct markpool_seal *arg,
			 unsigned long *trimmed_end)
{
	int err;

	*trimmed_end = pool->base + arg->trim_offset;
	err = seal_check(pool, arg);
	if (err)
		return err;
	err = markpool_mapping_trim(pool, trimmed_end,
				    *trimmed_end + arg->trim_bytes);
	if (err)
		return err;
	if (arg->seals & MARKPOOL_SEAL_WRITE)
		return markpool_mapping_seal(pool);
	return 0;
}

static int seal_own(struct markpool_pool *pool, const struct markpool_seal *arg)
{
	unsigned long trimmed_end;
	int err;

	if (!pool->committed)
		return -ENXIO;
	err = seal_mappings(pool, arg, &trimmed_end);
	markpool_pool_unpin(pool, pool->base + arg->trim_offset, trimmed_end);
	if (!err)
		WRITE_ONCE(pool->seals,
			   pool->seals | arg->seals | MARKPOOL_SEAL_ALLOC);
	return err;
}

int markpool_ioctl_seal(struct markpool_call *call)
{
	const struct markpool_seal *arg = call->arg;
	struct markpool_pool *pool;
	unsigned long trimmed_end;
	u64 trim_end;
	int err;

	if (arg->seals & ~SEALS_ALL)
		return -EOPNOTSUPP;
	if (!arg->seals ||
	    !IS_ALIGNED(arg->trim_offset | arg->trim_bytes, PAGE_SIZE))
		return -EINVAL;
	if (check_add_overflow(arg->trim_offset, arg->trim_bytes, &trim_end))
		return -EOVERFLOW;
	pool = markpool_mapping_get_pool(arg->address);
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	if (!markpool_pool_is_own(pool)) {
		err = seal_mappings(pool, arg, &trimmed_end);
	} else if (mutex_lock_killable(&pool->process->lock)) {
		err = -EINTR;
	} else {
		err = seal_own(pool, arg);
		mutex_unlock(&pool->process->lock);
	}
	markpool_mapping_put_pool(pool);
	return err;
}

static int describe_pool(const struct markpool_pool *pool,
			 struct markpool_info *info)
{
	int kinds;

	info->out_pool_address = pool->base;
	info->out_pool_bytes = to_bytes(pool->nr_pages);
	if (markpool_pool_is_own(pool)) {
		if (READ_ONCE(pool->committed))
			info->out_state |= MARKPOOL_STATE_COMMITTED;
		info->out_pool_pinned_bytes =
			to_bytes(READ_ONCE(pool->nr_pinned));
		info->out_pool_id = pool->id;
		info->out_pool_seals = READ_ONCE(pool->seals);
		return 0;
	}

	kinds = contents_kinds(pool);
	if (kinds < 0)
		return kinds;
	info->out_state |= MARKPOOL_STATE_INHERITED;
	if (kinds & MARKPOOL_RANGE_SEALED)
		info->out_pool_seals = SEALS_ALL;
	return 0;
}

static void describe_process(struct markpool_info *info)
{
	struct markpool_process *process = markpool_process_find(current->mm);

	if (!process)
		return;
	if (READ_ONCE(process->sealed))
		info->out_state |= MARKPOOL_STATE_PROCESS_SEALED;
	info->out_process_id = process->id;
	info->out_pinned_bytes =
		to_bytes(atomic_long_read(&process->nr_pinned));
	markpool_process_put(process);
}

int markpool_ioctl_info(struct markpool_call *call)
{
	struct markpool_info *info = call->arg;
	struct markpool_pool *pool;
	int err;

	if (info->flags)
		return -EOPNOTSUPP;
	memset_after(info, 0, address);
	info->out_version = MARKPOOL_ABI_VERSION;
	describe_process(info);

	if (info->address) {
		pool = markpool_mapping_get_pool(info->address);
		if (IS_ERR(pool))
			return PTR_ERR(pool);
		err = describe_pool(pool, info);
		markpool_mapping_put_pool(pool);
		if (err)
			return err;
	}
	return markpool_call_reply(call);
}
