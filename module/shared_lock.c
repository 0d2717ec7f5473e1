// SPDX-License-Identifier: GPL-2.0-only
/*
 * Locking a process's shared mappings, for the process seal. A pin would not do,
 * as reclaim unmaps a shared page before it looks for pins, and mlock() cannot
 * act on another process. This leaves a mapping as MLOCK_ONFAULT does, but for
 * the pages that are mapped already: reclaim sets those aside when it meets them.
 */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "shared_lock.h"

/* The mapping with these bounds, unless it is locked or mlock() would skip it. */
static struct vm_area_struct *
find_lockable(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct vm_area_struct *vma = vma_lookup(mm, start);

	if (!vma || vma->vm_start != start || vma->vm_end != end ||
	    !(vma->vm_flags & VM_MAYSHARE) ||
	    (vma->vm_flags & (VM_LOCKED | VM_SPECIAL | VM_HUGETLB)) ||
	    vma_is_dax(vma))
		return NULL;
	return vma;
}

/*
 * Returns how many pages markpool_shared_lock() would lock, or -EINTR. It takes
 * mmap_lock.
 */
long markpool_shared_count(struct mm_struct *mm, unsigned long start,
			   unsigned long end)
{
	long nr_pages;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	nr_pages = find_lockable(mm, start, end) ? PHYS_PFN(end - start) : 0;
	mmap_read_unlock(mm);
	return nr_pages;
}

/* The lowest RLIMIT_MEMLOCK, in bytes, under which @mm can lock @nr_pages more. */
u64 markpool_shared_needed(const struct mm_struct *mm, unsigned long nr_pages)
{
	return nr_pages ? PFN_PHYS(READ_ONCE(mm->locked_vm) + nr_pages) : 0;
}

/* Returns 0 if the caller has a limit of @needed bytes or none; else -EDQUOT. */
int markpool_shared_admit(u64 needed)
{
	if (needed <= rlimit(RLIMIT_MEMLOCK) ||
	    ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		return 0;
	return -EDQUOT;
}

/**
 * markpool_shared_lock() - Lock a shared mapping, and bring none of it in
 * @mm: The address space.
 * @start: The start of the mapping. One that has changed meanwhile is left alone.
 * @end: Its end.
 * @needed: Receives, with -EDQUOT, the lowest limit that would have done.
 *
 * Context: Takes mmap_lock.
 * Return: 0, -EDQUOT or -EINTR.
 */
int markpool_shared_lock(struct mm_struct *mm, unsigned long start,
			 unsigned long end, u64 *needed)
{
	struct vm_area_struct *vma;
	u64 limit;
	int err = 0;

	if (mmap_write_lock_killable(mm))
		return -EINTR;
	vma = find_lockable(mm, start, end);
	if (!vma)
		goto out_unlock;
	limit = markpool_shared_needed(mm, vma_pages(vma));
	err = markpool_shared_admit(limit);
	if (err) {
		*needed = limit;
		goto out_unlock;
	}
	vm_flags_set(vma, VM_LOCKED | VM_LOCKONFAULT);
	mm->locked_vm += vma_pages(vma);
out_unlock:
	mmap_write_unlock(mm);
	return err;
}
