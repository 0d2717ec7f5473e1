// SPDX-License-Identifier: GPL-2.0-only
/*
 * Naming the mapping that a fault touched.
 *
 * It has to be done at once, because the mapping or the process may be gone
 * before a worker could run. The fault's handler nearly always still holds the
 * mapping's lock, but drops it after a write to a shared file, and does not
 * say which. Nor can the lock be tried: on PREEMPT_RT, its release would
 * turn interrupts on.
 *
 * So this reads as under a sequence count. Every load is one that may fail, and
 * the result stands only if the mapping is still there afterwards, in which
 * case it has held its file and the file its name throughout.
 */
#include <linux/dcache.h>
#include <linux/fs.h>
#include <linux/markpool_profile.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "../compat.h"
#include "touched.h"

/* The fields of a VMA that describe it. */
struct sketch {
	const struct vm_area_struct *vma;
	const struct file *file;
	unsigned long start;
	unsigned long end;
	unsigned long flags;
};

#define peek(to, from) (!copy_from_kernel_nofault(&(to), &(from), sizeof(to)))

static bool sketch_vma(struct sketch *sketch, unsigned long address)
{
	const struct vm_area_struct *vma;

	vma = mtree_load(&current->mm->mm_mt, address);
	sketch->vma = vma;
	return vma && peek(sketch->file, vma->vm_file) &&
	       peek(sketch->start, vma->vm_start) &&
	       peek(sketch->end, vma->vm_end) &&
	       peek(sketch->flags, vma->vm_flags);
}

static bool read_name(struct markpool_touched *touched, const struct file *file)
{
	const struct dentry *dentry;
	const unsigned char *name;

	if (!peek(dentry, file->f_path.dentry) ||
	    !peek(name, dentry->d_name.name))
		return false;
	/* A rename swaps the name, but leaves a NUL at the end of either. */
	for (size_t i = 0; i < sizeof(touched->name) - 1; i++) {
		if (!peek(touched->name[i], name[i]))
			return false;
		if (!touched->name[i])
			break;
	}
	return true;
}

static enum markpool_mapping classify(const struct sketch *vma)
{
	unsigned long sp = user_stack_pointer(task_pt_regs(current));
	const struct mm_struct *mm = current->mm;

	if (vma->file)
		return MARKPOOL_MAPPING_FILE;
	if (vma->start < mm->brk && vma->end > mm->start_brk)
		return MARKPOOL_MAPPING_BRK;
	if ((vma->flags & VM_GROWSDOWN) || (sp >= vma->start && sp < vma->end))
		return MARKPOOL_MAPPING_STACK;
	return MARKPOOL_MAPPING_ANONYMOUS;
}

static bool describe(struct markpool_touched *touched, unsigned long address)
{
	struct sketch vma, after;

	if (!markpool_may_walk_vmas(current->mm) || !sketch_vma(&vma, address))
		return false;
	if (vma.file && !read_name(touched, vma.file))
		return false;
	/* The second look must come after every load of the first. */
	smp_rmb();
	if (!sketch_vma(&after, address) || after.vma != vma.vma ||
	    after.file != vma.file)
		return false;

	touched->extent = vma.end - vma.start;
	touched->mapping = classify(&vma);
	if (vma.flags & VM_WRITE)
		touched->mapping |= MARKPOOL_MAPPING_WRITABLE;
	if (vma.flags & VM_EXEC)
		touched->mapping |= MARKPOOL_MAPPING_EXECUTABLE;
	if (vma.flags & VM_MAYSHARE)
		touched->mapping |= MARKPOOL_MAPPING_SHARED;
	return true;
}

/*
 * Describes the caller's mapping at @address, perhaps as
 * MARKPOOL_MAPPING_UNKNOWN. It takes no lock, and needs only that current has
 * an mm.
 */
void markpool_touched_describe(struct markpool_touched *touched,
			       unsigned long address)
{
	memset(touched, 0, sizeof(*touched));
	rcu_read_lock();
	if (!describe(touched, address))
		memset(touched, 0, sizeof(*touched));
	rcu_read_unlock();
}
