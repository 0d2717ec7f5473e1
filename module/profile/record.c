// SPDX-License-Identifier: GPL-2.0-only
/* The steps of an event's path that come from the thread: who, and where. */
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <common/calltree.h>
#include <common/unwind.h>

#include "record.h"

/* Too large for an interrupt's stack. Used with interrupts off. */
struct scratch {
	u64 frames[MARKPOOL_MAX_DEPTH];
};

static struct scratch __percpu *scratch;

/* Page faults are off: a page that is not present cuts the stack. */
static __always_inline int markpool_stack_read(u64 address, u64 *word)
{
	const u64 __user *from = u64_to_user_ptr(address);

	if (!user_read_access_begin(from, sizeof(*from)))
		return 0;
	unsafe_get_user(*word, from, fault);
	user_read_access_end();
	return 1;
fault:
	user_read_access_end();
	return 0;
}

/* The registers of user space, wherever the event came: none is the kernel's. */
static struct markpool_cursor user_cursor(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	return (struct markpool_cursor)
	{
		.pc = instruction_pointer(regs), .sp = user_stack_pointer(regs),
#if defined(CONFIG_X86_64)
		.fp.value = regs->bp, .aux.value = regs->bx,
#elif defined(CONFIG_ARM64)
		.fp.value = regs->regs[29], .aux.value = regs->regs[30],
#endif
	};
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
	return markpool_tree_text(tree, markpool_tree_child(tree, 0, frame),
				  thread->comm, sizeof(thread->comm));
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
	struct markpool_cursor cursor = user_cursor();
	u64 *frames = this_cpu_ptr(scratch)->frames;
	unsigned int depth = in_kernel;

	lockdep_assert_irqs_disabled();
	if (node == MARKPOOL_NO_NODE)
		return node;
	frames[0] = MARKPOOL_FRAME(MARKPOOL_KIND_KERNEL, 0);
	pagefault_disable();
	depth += markpool_unwind(map, &cursor, frames + depth, max - depth);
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
