// SPDX-License-Identifier: GPL-2.0-only
/* The steps of an event's path that come from the thread: who, and where. */
#include <linux/percpu.h>
#include <common/calltree.h>

#include "record.h"
#include "user_stack.h"

/* Too large for an interrupt's stack. Used with interrupts off. */
struct scratch {
	u64 frames[MARKPOOL_MAX_DEPTH];
};

static struct scratch __percpu *scratch;

/*
 * This CPU's room for one stack of MARKPOOL_MAX_DEPTH frames. Interrupts must
 * stay off for as long as it is used.
 */
u64 *markpool_record_frames(void)
{
	lockdep_assert_irqs_disabled();
	return this_cpu_ptr(scratch)->frames;
}

/*
 * Steps from the root to the branch of @thread, which is in the caller's
 * process. Interrupts must be off. Returns the node, or MARKPOOL_NO_NODE.
 */
u32 markpool_record_thread(struct markpool_tree *tree,
			   struct task_struct *thread)
{
	u64 frame = MARKPOOL_THREAD(task_pid_vnr(thread), thread->policy,
				    thread->rt_priority);

	lockdep_assert_irqs_disabled();
	/* This takes no lock: a rename can only give one event a mixed name. */
	return markpool_tree_name(tree, markpool_tree_child(tree, 0, frame),
				  thread->comm);
}

/*
 * Unwinds the caller by tables that the module holds, as markpool_unwind()
 * does. @max is at least 2. Interrupts and page faults must be off.
 */
unsigned int markpool_record_unwind(struct markpool_codemap *map, u64 *frames,
				    unsigned int max)
{
	struct markpool_cursor cursor = markpool_user_cursor();

	return markpool_unwind(map, &cursor, frames, max);
}

/**
 * markpool_record_stack() - Step down through the caller's user stack
 * @tree: The tree.
 * @node: Where to start.
 * @map: The process's code.
 * @max: The most frames to keep, from 2 to %MARKPOOL_MAX_DEPTH.
 * @in_kernel: Whether to end at a %MARKPOOL_KIND_KERNEL.
 *
 * Context: Interrupts off; the run queue may be locked.
 * Return: The node, or %MARKPOOL_NO_NODE.
 */
u32 markpool_record_stack(struct markpool_tree *tree, u32 node,
			  struct markpool_codemap *map, unsigned int max,
			  bool in_kernel)
{
	u64 *frames = markpool_record_frames();
	unsigned int depth = in_kernel;

	if (node == MARKPOOL_NO_NODE)
		return node;
	frames[0] = MARKPOOL_FRAME(MARKPOOL_KIND_KERNEL, 0);
	pagefault_disable();
	depth += markpool_record_unwind(map, frames + depth, max - depth);
	pagefault_enable();
	return markpool_tree_stack(tree, node, frames, depth);
}

int __init markpool_record_init(void)
{
	scratch = alloc_percpu(struct scratch);
	return scratch ? 0 : -ENOMEM;
}

void markpool_record_exit(void)
{
	free_percpu(scratch);
}
