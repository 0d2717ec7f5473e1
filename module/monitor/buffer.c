// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pages at consecutive kernel addresses, within a user's quota.
 *
 * vmalloc() clears a hundred pages at a time with no chance to reschedule, which
 * would hold up a real-time thread on a kernel without full preemption.
 */
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "../compat.h"
#include "../pace.h"
#include "../quota.h"
#include "buffer.h"

static int buffer_reserve(struct markpool_buffer *buffer, size_t bytes)
{
	int err;

	buffer->uid = current_uid();
	err = markpool_quota_take(buffer->uid, MARKPOOL_RESOURCE_PROFILE_BYTES,
				  PAGE_ALIGN(bytes));
	if (err)
		return err;
	buffer->bytes = PAGE_ALIGN(bytes);
	buffer->pages = kcalloc(PFN_UP(bytes), sizeof(struct page *),
				GFP_KERNEL_ACCOUNT);
	return buffer->pages ? 0 : -ENOMEM;
}

static int buffer_map(struct markpool_buffer *buffer)
{
	buffer->base =
		vmap(buffer->pages, buffer->nr_pages, VM_MAP, PAGE_KERNEL);
	return buffer->base ? 0 : -ENOMEM;
}

/* Fills an empty @buffer with zeroed pages. Returns 0, -ENOSPC or -ENOMEM. */
int markpool_buffer_alloc(struct markpool_buffer *buffer, size_t bytes)
{
	int err = buffer_reserve(buffer, bytes);

	if (err)
		return err;
	while (buffer->nr_pages < PFN_UP(bytes)) {
		struct page *page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO |
					       __GFP_NOWARN);

		if (!page)
			return -ENOMEM;
		buffer->pages[buffer->nr_pages++] = page;
		markpool_pace(buffer->nr_pages);
	}
	return buffer_map(buffer);
}

static int check_shared(unsigned long address, size_t bytes)
{
	const struct vm_area_struct *vma;
	int err = 0;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, address);
	if (!vma || vma->vm_end - address < bytes)
		err = -EFAULT;
	else if (!(vma->vm_flags & VM_MAYSHARE))
		err = -EINVAL;
	mmap_read_unlock(current->mm);
	return err;
}

/**
 * markpool_buffer_pin() - Fill a buffer with the caller's own pages
 * @buffer: An empty buffer.
 * @address: The start of a page in a shared, writable mapping.
 * @bytes: The length, all of which must lie in that mapping.
 *
 * Context: Takes mmap_lock.
 * Return: 0, -EINVAL, -EFAULT, -ENOSPC, -ENOMEM or -EINTR.
 */
int markpool_buffer_pin(struct markpool_buffer *buffer, u64 address,
			size_t bytes)
{
	int err;

	if (!PAGE_ALIGNED(address))
		return -EINVAL;
	err = check_shared(address, bytes) ?: buffer_reserve(buffer, bytes);
	if (err)
		return err;
	buffer->pinned = true;
	while (buffer->nr_pages < PFN_UP(bytes)) {
		unsigned int done = buffer->nr_pages;
		int more = pin_user_pages_fast(address + done * PAGE_SIZE,
					       PFN_UP(bytes) - done,
					       FOLL_WRITE | FOLL_LONGTERM,
					       buffer->pages + done);

		if (more <= 0)
			return more == -ENOMEM || more == -EINTR ? more :
								   -EFAULT;
		buffer->nr_pages += more;
	}
	return buffer_map(buffer);
}

static vm_fault_t buffer_fault(struct vm_fault *fault)
{
	const struct markpool_buffer *buffer = fault->vma->vm_private_data;

	if (fault->pgoff >= buffer->nr_pages)
		return VM_FAULT_SIGBUS;
	fault->page = buffer->pages[fault->pgoff];
	get_page(fault->page);
	return 0;
}

/**
 * markpool_buffer_share() - Let user space read a buffer
 * @buffer: What markpool_buffer_alloc() filled. The mapping's file must keep it.
 * @vma: The new mapping.
 *
 * Return: 0, or -EINVAL unless it is shared, read-only and whole.
 */
int markpool_buffer_share(struct markpool_buffer *buffer,
			  struct vm_area_struct *vma)
{
	static const struct vm_operations_struct ops = {
		.fault = buffer_fault,
	};

	if ((vma->vm_flags & (VM_MAYSHARE | VM_MAYWRITE)) != VM_MAYSHARE ||
	    vma->vm_pgoff || vma_pages(vma) != buffer->nr_pages)
		return -EINVAL;
	vma->vm_ops = &ops;
	vma->vm_private_data = buffer;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return 0;
}

/* Gives back whatever @buffer has. It sleeps, and any task may call it. */
void markpool_buffer_destroy(struct markpool_buffer *buffer)
{
	if (buffer->base)
		vunmap(buffer->base);
	for (unsigned int i = 0; i < buffer->nr_pages; i++) {
		if (buffer->pinned)
			unpin_user_pages_dirty_lock(&buffer->pages[i], 1, true);
		else
			put_page(buffer->pages[i]);
		markpool_pace(i);
	}
	kfree(buffer->pages);
	markpool_quota_return(buffer->uid, MARKPOOL_RESOURCE_PROFILE_BYTES,
			      buffer->bytes);
}
