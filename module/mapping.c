// SPDX-License-Identifier: GPL-2.0-only
/*
 * The mappings of a pool. They are private, so its pages are ordinary anonymous
 * ones: children get copies, and futexes, direct I/O and core dumps work.
 *
 * What a seal did is recorded in the VMAs, not in the pool, so that it passes
 * to a child at fork() and to nobody afterwards. A write-sealed VMA has other
 * operations. A trimmed range maps the file past its end, by one pool's length.
 */
#include <linux/file.h>
#include <linux/mman.h>

#include "compat.h"
#include "mapping.h"

static struct markpool_pool *vma_pool(const struct vm_area_struct *vma)
{
	return vma->vm_file->private_data;
}

static bool vma_is_trimmed(const struct vm_area_struct *vma)
{
	return vma->vm_pgoff >= vma_pool(vma)->nr_pages;
}

static void mapping_open(struct vm_area_struct *vma)
{
	struct markpool_pool *pool = vma_pool(vma);

	if (vma->vm_mm == pool->mm)
		refcount_inc(&pool->uses);
}

static void mapping_close(struct vm_area_struct *vma)
{
	struct markpool_pool *pool = vma_pool(vma);

	if (vma->vm_mm == pool->mm)
		markpool_pool_unuse(pool);
}

/*
 * Never refuse an offset within the pool, even a committed one. A fault that
 * races with migration comes here, and so does a child after MADV_DONTNEED.
 */
static vm_fault_t mapping_fault(struct vm_fault *vmf)
{
	struct markpool_pool *pool = vma_pool(vmf->vma);

	if (vmf->pgoff >= pool->nr_pages)
		return VM_FAULT_SIGBUS;

	/* A write only copies the page, so all can use one that stays in cache. */
	vmf->page = markpool_pool_zeroes(pool, vmf->cow_page ? 0 : vmf->pgoff);
	return vmf->page ? 0 : VM_FAULT_OOM;
}

/*
 * A pool cannot move, as its pins are known by address. VM_DONTEXPAND is no
 * help, since it would turn off the locking.
 */
static int mapping_mremap(struct vm_area_struct *vma)
{
	return -EINVAL;
}

/* Clearing VM_MAYWRITE instead would break fork(), which copies these pages. */
static int sealed_mprotect(struct vm_area_struct *vma, unsigned long start,
			   unsigned long end, unsigned long flags)
{
	const struct markpool_pool *pool = vma_pool(vma);

	if ((flags & VM_WRITE) &&
	    end > markpool_pool_address(pool, pool->nr_header_pages))
		return -EPERM;
	return 0;
}

static const struct vm_operations_struct mapping_ops = {
	.open = mapping_open,
	.close = mapping_close,
	.fault = mapping_fault,
	.mremap = mapping_mremap,
};

static const struct vm_operations_struct sealed_ops = {
	.open = mapping_open,
	.close = mapping_close,
	.fault = mapping_fault,
	.mremap = mapping_mremap,
	.mprotect = sealed_mprotect,
};

static bool vma_is_pool(const struct vm_area_struct *vma)
{
	return vma->vm_ops == &mapping_ops || vma->vm_ops == &sealed_ops;
}

static int mapping_create_whole(struct markpool_pool *pool,
				struct vm_area_struct *vma)
{
	if (!markpool_pool_is_own(pool))
		return -EPERM;
	if (!vma->vm_start || vma_pages(vma) != pool->nr_pages)
		return -EINVAL;
	if (pool->base)
		return -EBUSY;

	/* With this the VMA takes over the file's use of the pool. */
	WRITE_ONCE(pool->base, vma->vm_start);
	/* Locked, it is safe from MADV_DONTNEED and from page aging. */
	vm_flags_set(vma, VM_LOCKED | VM_LOCKONFAULT);
	return 0;
}

static int mapping_create_trimmed(struct markpool_pool *pool,
				  struct vm_area_struct *vma)
{
	unsigned long index = vma->vm_pgoff - pool->nr_pages;

	if (!READ_ONCE(pool->base) || index >= pool->nr_pages ||
	    vma_pages(vma) > pool->nr_pages - index ||
	    vma->vm_start != markpool_pool_address(pool, index))
		return -EINVAL;
	if (markpool_pool_is_own(pool) && !refcount_inc_not_zero(&pool->uses))
		return -EINVAL;

	vm_flags_set(vma, VM_IO | VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

/* This is the device's mmap(). */
int markpool_mapping_create(struct file *file, struct vm_area_struct *vma)
{
	/* Pairs with the cmpxchg() in markpool_ioctl_create(). */
	struct markpool_pool *pool = smp_load_acquire(&file->private_data);
	int err;

	if (!pool)
		return -ENXIO;
	if (vma->vm_flags & VM_MAYSHARE)
		return -EINVAL;

	if (vma->vm_pgoff)
		err = mapping_create_trimmed(pool, vma);
	else
		err = mapping_create_whole(pool, vma);
	if (!err)
		vma->vm_ops = &mapping_ops;
	return err;
}

/**
 * markpool_mapping_get_pool() - Find the pool that the caller has at an address
 * @address: Any value.
 *
 * Until markpool_mapping_put_pool(), the pool is as if it stayed mapped.
 *
 * Context: Takes mmap_lock.
 * Return: The pool, or an error pointer: -ENOENT or -EINTR.
 */
struct markpool_pool *markpool_mapping_get_pool(u64 address)
{
	struct markpool_pool *pool = ERR_PTR(-ENOENT);
	struct vm_area_struct *vma;

	if (address > ULONG_MAX)
		return pool;
	if (mmap_read_lock_killable(current->mm))
		return ERR_PTR(-EINTR);
	vma = vma_lookup(current->mm, untagged_addr((unsigned long)address));
	if (vma && vma_is_pool(vma)) {
		pool = vma_pool(vma);
		get_file(pool->file);
		mapping_open(vma);
	}
	mmap_read_unlock(current->mm);
	return pool;
}

void markpool_mapping_put_pool(struct markpool_pool *pool)
{
	struct file *file = pool->file;

	if (markpool_pool_is_own(pool))
		markpool_pool_unuse(pool);
	fput(file);
}

/*
 * Whether the pages of @vma are pinned by a pool's commit, or trimmed. Call it
 * under mmap_lock.
 */
bool markpool_mapping_is_held(const struct vm_area_struct *vma)
{
	if (!vma_is_pool(vma))
		return false;
	return vma_is_trimmed(vma) || (vma_pool(vma)->mm == vma->vm_mm &&
				       READ_ONCE(vma_pool(vma)->committed));
}

static enum markpool_range_kind vma_kind(const struct markpool_pool *pool,
					 const struct vm_area_struct *vma)
{
	if (vma->vm_file != pool->file)
		return MARKPOOL_RANGE_MISSING;
	if (vma_is_trimmed(vma))
		return MARKPOOL_RANGE_TRIMMED;
	if (vma->vm_flags & VM_WRITE)
		return MARKPOOL_RANGE_WRITABLE;
	if (vma->vm_ops == &sealed_ops)
		return MARKPOOL_RANGE_SEALED;
	return MARKPOOL_RANGE_PROTECTED;
}

static int kinds_locked(const struct markpool_pool *pool, unsigned long start,
			unsigned long end)
{
	VMA_ITERATOR(vmi, current->mm, start);
	struct vm_area_struct *vma;
	int kinds = 0;

	mmap_assert_locked(current->mm);
	if (start >= end)
		return 0;
	for_each_vma_range(vmi, vma, end) {
		if (vma->vm_start > start)
			kinds |= MARKPOOL_RANGE_MISSING;
		kinds |= vma_kind(pool, vma);
		start = vma->vm_end;
	}
	return start < end ? kinds | MARKPOOL_RANGE_MISSING : kinds;
}

/**
 * markpool_mapping_kinds() - See what the caller has in part of a pool
 * @pool: The pool.
 * @start: The address of the part.
 * @end: Its end.
 *
 * The process's other threads can change the answer at once. It serves to catch
 * mistakes; the module's own safety must not rest on it.
 *
 * Context: Takes mmap_lock.
 * Return: Bits of &enum markpool_range_kind, or -EINTR.
 */
int markpool_mapping_kinds(const struct markpool_pool *pool,
			   unsigned long start, unsigned long end)
{
	int kinds;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	kinds = kinds_locked(pool, start, end);
	mmap_read_unlock(current->mm);
	return kinds;
}

/**
 * markpool_mapping_trim() - Unmap pages of a pool, and keep their addresses
 * @pool: The pool.
 * @start: The first address; advanced past what was done, also on failure.
 * @end: The end of the range.
 *
 * It maps over them, as unmap_mapping_range() would reach children's copies.
 *
 * Context: Takes mmap_lock.
 * Return: 0, or the errno of mmap().
 */
int markpool_mapping_trim(const struct markpool_pool *pool,
			  unsigned long *start, unsigned long end)
{
	unsigned long bytes = end - *start;

	while (bytes) {
		unsigned long offset = markpool_pool_end(pool) - pool->base +
				       *start - pool->base;
		unsigned long result;

		result = vm_mmap(pool->file, *start, bytes,
				 PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
				 offset);
		if (!IS_ERR_VALUE(result)) {
			*start += bytes;
			bytes = end - *start;
		} else if (result == -EAGAIN && bytes > PAGE_SIZE) {
			/*
			 * Under MCL_FUTURE the new range must fit in the limit
			 * beside the old. Each piece makes room for the next.
			 */
			bytes = PAGE_ALIGN(bytes / 2);
		} else {
			return (int)result;
		}
	}
	return 0;
}

/**
 * markpool_mapping_seal() - Keep all but the header of a pool read-only
 * @pool: The pool.
 *
 * Every VMA is marked, the header's too. The kernel moves the boundary between
 * neighbours without a look at their operations, so they must all agree.
 *
 * Context: Takes mmap_lock.
 * Return: As markpool_range_may_seal(), or -EINTR.
 */
int markpool_mapping_seal(const struct markpool_pool *pool)
{
	unsigned long start =
		markpool_pool_address(pool, pool->nr_header_pages);
	unsigned long end = markpool_pool_end(pool);
	VMA_ITERATOR(vmi, current->mm, pool->base);
	struct vm_area_struct *vma;
	int err;

	if (mmap_write_lock_killable(current->mm))
		return -EINTR;
	err = markpool_range_may_seal(kinds_locked(pool, start, end));
	if (err)
		goto out_unlock;
	/* A fault without mmap_lock does the same with either table. */
	for_each_vma_range(vmi, vma, end)
		if (vma->vm_file == pool->file && !vma_is_trimmed(vma))
			WRITE_ONCE(vma->vm_ops, &sealed_ops);
out_unlock:
	mmap_write_unlock(current->mm);
	return err;
}
