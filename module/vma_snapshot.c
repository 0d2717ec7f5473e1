// SPDX-License-Identifier: GPL-2.0-only
/*
 * A snapshot of a process's mappings, as the process seal sees them. Pinning
 * takes mmap_lock itself, so the seal works from this copy. The process runs on
 * meanwhile, so no lock is held for more than a few mappings or threads.
 */
#include <linux/bsearch.h>
#include <linux/markpool.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "compat.h"
#include "limits.h"
#include "mapping.h"
#include "process.h"
#include "vma_snapshot.h"

static enum markpool_gap_reason vma_gap(struct vm_area_struct *vma)
{
	if (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP))
		return MARKPOOL_GAP_SPECIAL;
	if (!vma_is_accessible(vma))
		return MARKPOOL_GAP_NO_ACCESS;
	if (vma->vm_flags & VM_MAYSHARE)
		return MARKPOOL_GAP_SHARED;
	return 0;
}

/* Adds the span of @vma that starts at @start, and returns its end. */
static unsigned long snapshot_add(struct markpool_vma_snapshot *snapshot,
				  struct vm_area_struct *vma,
				  unsigned long start)
{
	struct markpool_span *span = &snapshot->spans[snapshot->nr_spans];
	unsigned long main_stack = vma->vm_mm->start_stack;
	bool bounded = false;

	span->start = start;
	span->end = vma->vm_end;
	span->gap = vma_gap(vma);
	/* Stacks whose guards are no mappings merge with their neighbours. */
	if (!span->gap && vma_is_anonymous(vma))
		bounded = markpool_extents_cut(snapshot->stacks, start,
					       &span->end);
	bounded |= snapshot->nr_spans && span[-1].end == start &&
		   span[-1].gap == MARKPOOL_GAP_NO_ACCESS;
	span->needed_from = start;
	span->read_only = !(vma->vm_flags & VM_WRITE);
	/* A shadow stack is as large as its stack, and needs only FOLL_FORCE. */
	if (vma->vm_flags & VM_SHADOW_STACK) {
		span->read_only = true;
		span->needed_from = (span->end - min_t(u64, snapshot->depth,
						       span->end - start)) &
				    PAGE_MASK;
	}
	span->may_be_huge = vma_is_anonymous(vma) &&
			    !(vma->vm_flags & VM_NOHUGEPAGE);
	span->wants_huge = vma->vm_flags & VM_HUGEPAGE;
	span->stack = start <= main_stack && main_stack < span->end;
	span->may_be_stack = bounded && vma_is_anonymous(vma) &&
			     !span->read_only && !span->stack;
	snapshot->nr_spans++;
	return span->end;
}

static int span_compare(const void *key, const void *element)
{
	const struct markpool_span *span = element;
	const unsigned long *address = key;

	return *address < span->start ? -1 : *address >= span->end;
}

/*
 * The kernel has no record of a thread's stack. Take it to be the span that its
 * stack pointer is in, if the caller has named that or it has a guard. Any other
 * may be a heap with a coroutine in it, and has to be held whole.
 */
static void snapshot_note_stack(struct markpool_vma_snapshot *snapshot,
				unsigned long sp)
{
	struct markpool_span *span;
	unsigned long from;

	span = bsearch(&sp, snapshot->spans, snapshot->nr_spans, sizeof(*span),
		       span_compare);
	if (!span || !span->may_be_stack)
		return;

	from = (sp - min_t(u64, snapshot->depth, sp - span->start)) & PAGE_MASK;
	if (!span->stack || from < span->needed_from)
		span->needed_from = from;
	span->stack = true;
}

/* Returns false if a thread that the walk had stopped at has gone. */
static bool snapshot_find_stacks(struct markpool_vma_snapshot *snapshot,
				 struct pid *pid)
{
	struct task_struct *leader, *thread;
	unsigned int count = 0;
	bool listed = true;

	rcu_read_lock();
	leader = pid_task(pid, PIDTYPE_TGID);
	if (!leader)
		goto out_unlock;
	get_task_struct(leader);
	for_each_thread(leader, thread) {
		unsigned long sp = 0;

		/* While a thread has its mm, it has its kernel stack. */
		task_lock(thread);
		if (thread->mm == snapshot->mm)
			sp = user_stack_pointer(task_pt_regs(thread));
		task_unlock(thread);
		/* A new thread's pointer is the very end of its stack. */
		snapshot_note_stack(snapshot, sp - 1);

		if (++count % MARKPOOL_THREADS_PER_LOCK)
			continue;
		get_task_struct(thread);
		rcu_read_unlock();
		cond_resched();
		rcu_read_lock();
		listed = pid_alive(thread);
		put_task_struct(thread);
		if (!listed)
			break;
	}
	put_task_struct(leader);
out_unlock:
	rcu_read_unlock();
	return listed;
}

/*
 * Lists some spans from @next on, and moves that past them. Returns how many it
 * looked at, or -EINTR. A mapping may have grown over @next since the last call.
 */
static int snapshot_add_some(struct markpool_vma_snapshot *snapshot,
			     unsigned long *next)
{
	struct vm_area_struct *vma;
	int count = 0;

	if (mmap_read_lock_killable(snapshot->mm))
		return -EINTR;
	for (; count < MARKPOOL_VMAS_PER_LOCK; count++) {
		vma = find_vma(snapshot->mm, *next);
		if (!vma)
			break;
		if (markpool_is_anchor(vma) || markpool_mapping_is_held(vma))
			*next = vma->vm_end;
		else
			*next = snapshot_add(snapshot, vma,
					     max(vma->vm_start, *next));
	}
	mmap_read_unlock(snapshot->mm);
	return count;
}

/* Returns 0, -ENOMEM, -EINTR, or -EAGAIN if the mappings outgrew the room. */
static int snapshot_list(struct markpool_vma_snapshot *snapshot,
			 unsigned int room)
{
	unsigned long next = 0;
	int count;

	snapshot->nr_spans = 0;
	snapshot->spans = kvmalloc_array(room, sizeof(*snapshot->spans),
					 GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!snapshot->spans)
		return -ENOMEM;
	do {
		cond_resched();
		count = room - snapshot->nr_spans < MARKPOOL_VMAS_PER_LOCK ?
				-EAGAIN :
				snapshot_add_some(snapshot, &next);
	} while (count == MARKPOOL_VMAS_PER_LOCK);
	if (count >= 0)
		return 0;
	kvfree(snapshot->spans);
	return count;
}

/**
 * markpool_vma_snapshot_create() - List a process's mappings
 * @snapshot: Receives the list. Pair this with markpool_vma_snapshot_destroy().
 * @mm: The address space, which must have a user.
 * @pid: The thread group whose stacks are to be found.
 * @stacks: Ranges that are known to be stacks.
 * @thread_stack_bytes: How far below its pointer a thread's stack is needed.
 *
 * Context: Sleeps, and takes mmap_lock.
 * Return: 0, -ENOMEM or -EINTR.
 */
int markpool_vma_snapshot_create(struct markpool_vma_snapshot *snapshot,
				 struct mm_struct *mm, struct pid *pid,
				 const struct markpool_extents *stacks,
				 u64 thread_stack_bytes)
{
	unsigned int spare = 2 * (MARKPOOL_VMAS_PER_LOCK + stacks->count);
	int err;

	snapshot->mm = mm;
	snapshot->stacks = stacks;
	snapshot->depth = thread_stack_bytes;
	do {
		err = snapshot_list(snapshot, READ_ONCE(mm->map_count) + spare);
		spare *= 2;
	} while (err == -EAGAIN);

	while (!err && !snapshot_find_stacks(snapshot, pid) &&
	       !fatal_signal_pending(current))
		;
	return err;
}

/**
 * markpool_span_keep_small() - Keep huge pages out of a span where they do harm
 * @mm: The address space.
 * @span: One of its spans.
 *
 * Pinning a little of a stack must not fault in, and charge for, a huge page.
 * MAP_STACK has this effect by itself only from Linux 6.7. And with
 * init_on_alloc the kernel clears a huge page with no chance to reschedule, which
 * would hold up the running threads of a process that is sealed from outside.
 *
 * Context: Sleeps, and may take mmap_lock.
 * Return: 0 or -EINTR.
 */
int markpool_span_keep_small(struct mm_struct *mm,
			     const struct markpool_span *span)
{
	struct vm_area_struct *vma;
	bool partial = span->needed_from > span->start;
	bool running = mm != current->mm && !span->wants_huge &&
		       span->end - span->start >= PMD_SIZE;

	if (!span->may_be_huge || !(partial || running))
		return 0;
	if (mmap_write_lock_killable(mm))
		return -EINTR;
	vma = vma_lookup(mm, span->start);
	if (vma && vma_is_anonymous(vma))
		vm_flags_set(vma, VM_NOHUGEPAGE);
	mmap_write_unlock(mm);
	return 0;
}

void markpool_vma_snapshot_destroy(struct markpool_vma_snapshot *snapshot)
{
	kvfree(snapshot->spans);
}
