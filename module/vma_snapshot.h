/* SPDX-License-Identifier: GPL-2.0-only */
/* A snapshot of a process's mappings, as the process seal sees them. */
#ifndef MARKPOOL_VMA_SNAPSHOT_H
#define MARKPOOL_VMA_SNAPSHOT_H

#include <linux/mm_types.h>
#include <linux/pid.h>

#include "extents.h"

/**
 * struct markpool_span - One mapping, or the part of one that is a thread's stack
 * @start: Its address.
 * @end: Its end.
 * @needed_from: Pages below this are worth holding only if they are resident.
 *	It is @start for all but the stacks of threads.
 * @gap: The &enum markpool_gap_reason if it cannot be held at all, or 0.
 * @read_only: Ordinary stores cannot write to it.
 * @may_be_stack: It is anonymous memory that the caller has named as a stack,
 *	or that lies right above a guard.
 * @stack: It is a stack.
 * @may_be_huge: It is anonymous memory that could get huge pages.
 * @wants_huge: The program has asked for those.
 */
struct markpool_span {
	unsigned long start;
	unsigned long end;
	unsigned long needed_from;
	u8 gap;
	bool read_only;
	bool may_be_stack;
	bool stack;
	bool may_be_huge;
	bool wants_huge;
};

/**
 * struct markpool_vma_snapshot - The mappings that no pool has seen to
 * @mm: Their address space.
 * @stacks: The stacks that the caller has named.
 * @depth: How far below its pointer a thread's stack is needed.
 * @spans: By address.
 * @nr_spans: How many.
 */
struct markpool_vma_snapshot {
	struct mm_struct *mm;
	const struct markpool_extents *stacks;
	u64 depth;
	struct markpool_span *spans;
	unsigned int nr_spans;
};

int markpool_vma_snapshot_create(struct markpool_vma_snapshot *snapshot,
				 struct mm_struct *mm, struct pid *pid,
				 const struct markpool_extents *stacks,
				 u64 thread_stack_bytes);
int markpool_span_keep_small(struct mm_struct *mm,
			     const struct markpool_span *span);
void markpool_vma_snapshot_destroy(struct markpool_vma_snapshot *snapshot);

#endif /* MARKPOOL_VMA_SNAPSHOT_H */
