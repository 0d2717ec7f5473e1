// SPDX-License-Identifier: GPL-2.0-only
/*
 * A snapshot of the caller's mappings, as the process seal sees them. Pinning
 * takes mmap_lock itself, so the seal works from this copy.
 */
#include <linux/bsearch.h>
#include <linux/markpool.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "compat.h"
#include "mapping.h"
#include "process.h"
#include "survey.h"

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

static void survey_add(struct markpool_survey *survey,
		       struct vm_area_struct *vma)
{
	struct markpool_span *span = &survey->spans[survey->nr_spans];
	unsigned long main_stack = vma->vm_mm->start_stack;

	span->start = vma->vm_start;
	span->end = vma->vm_end;
	span->needed_from = span->start;
	span->gap = vma_gap(vma);
	span->read_only = !(vma->vm_flags & VM_WRITE);
	span->stack = span->start <= main_stack && main_stack < span->end;
	span->guarded = survey->nr_spans && span[-1].end == span->start &&
			span[-1].gap == MARKPOOL_GAP_NO_ACCESS &&
			vma_is_anonymous(vma) && !span->read_only &&
			!span->stack;
	survey->nr_spans++;
}

static int span_compare(const void *key, const void *element)
{
	const struct markpool_span *span = element;
	const unsigned long *address = key;

	return *address < span->start ? -1 : *address >= span->end;
}

/*
 * The kernel has no record of a thread's stack. Take it to be the mapping that
 * its stack pointer is in, if that has a guard. Any other may be a heap with a
 * coroutine in it, and has to be held whole.
 */
static void survey_note_stack(struct markpool_survey *survey, unsigned long sp,
			      u64 depth)
{
	struct markpool_span *span;
	unsigned long from;

	span = bsearch(&sp, survey->spans, survey->nr_spans, sizeof(*span),
		       span_compare);
	if (!span || !span->guarded)
		return;

	from = (sp - min_t(u64, depth, sp - span->start)) & PAGE_MASK;
	if (!span->stack || from < span->needed_from)
		span->needed_from = from;
	span->stack = true;
}

static void survey_find_stacks(struct markpool_survey *survey, u64 depth)
{
	struct task_struct *thread;

	rcu_read_lock();
	for_each_thread(current, thread) {
		unsigned long sp = 0;

		/* While a thread has its mm, it has its kernel stack. */
		task_lock(thread);
		if (thread->mm)
			sp = user_stack_pointer(task_pt_regs(thread));
		task_unlock(thread);
		/* A new thread's pointer is the very end of its stack. */
		survey_note_stack(survey, sp - 1, depth);
	}
	rcu_read_unlock();
}

/*
 * Pinning a little of a stack must not fault in, and charge for, a huge page.
 * MAP_STACK has this effect by itself only from Linux 6.7.
 */
static void survey_keep_stacks_small(const struct markpool_survey *survey)
{
	for (unsigned int i = 0; i < survey->nr_spans; i++) {
		const struct markpool_span *span = &survey->spans[i];

		if (span->needed_from > span->start)
			vm_flags_set(vma_lookup(current->mm, span->start),
				     VM_NOHUGEPAGE);
	}
}

/**
 * markpool_survey_create() - List the caller's mappings
 * @survey: Receives the list. Pair this with markpool_survey_destroy().
 * @thread_stack_bytes: How far below its pointer a thread's stack is needed.
 *
 * Context: Sleeps, and takes mmap_lock.
 * Return: 0, -ENOMEM or -EINTR.
 */
int markpool_survey_create(struct markpool_survey *survey,
			   u64 thread_stack_bytes)
{
	struct mm_struct *mm = current->mm;
	VMA_ITERATOR(vmi, mm, 0);
	struct vm_area_struct *vma;

	if (mmap_write_lock_killable(mm))
		return -EINTR;

	survey->nr_spans = 0;
	survey->spans = kvcalloc(mm->map_count, sizeof(*survey->spans),
				 GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (survey->spans) {
		for_each_vma(vmi, vma)
			if (!markpool_is_anchor(vma) &&
			    !markpool_mapping_is_held(vma))
				survey_add(survey, vma);
		survey_find_stacks(survey, thread_stack_bytes);
		survey_keep_stacks_small(survey);
	}
	mmap_write_unlock(mm);
	return survey->spans ? 0 : -ENOMEM;
}

void markpool_survey_destroy(struct markpool_survey *survey)
{
	kvfree(survey->spans);
}
