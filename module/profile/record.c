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

/**
 * markpool_record_frames() - Room for one stack of %MARKPOOL_MAX_DEPTH frames
 *
 * Context: Interrupts off, for as long as the room is used.
 * Return: This CPU's.
 */
u64 *markpool_record_frames(void)
{
	lockdep_assert_irqs_disabled();
	return this_cpu_ptr(scratch)->frames;
}

/**
 * markpool_record_thread() - Step from the root to a thread's branch
 * @tree: The tree.
 * @thread: A thread of the caller's process.
 *
 * Context: Interrupts off.
 * Return: The node, or %MARKPOOL_NO_NODE.
 */
u32 markpool_record_thread(struct markpool_tree *tree,
			   struct task_struct *thread)
{
	u64 frame = MARKPOOL_THREAD(task_pid_vnr(thread), thread->policy,
				    thread->rt_priority);

	lockdep_assert_irqs_disabled();
	/* A rename at this moment costs one event a mixed name, and no more. */
	return markpool_tree_name(tree, markpool_tree_child(tree, 0, frame),
				  thread->comm);
}

/**
 * markpool_record_unwind() - Unwind the caller by tables that the module holds
 * @map: The process's code.
 * @frames: Receives the stack, innermost first.
 * @max: The room there: at least 2.
 *
 * Context: Interrupts and page faults off.
 * Return: The depth, from 1 to @max.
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
