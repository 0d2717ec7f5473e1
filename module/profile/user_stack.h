/* SPDX-License-Identifier: GPL-2.0-only */
/* The unwinder, set up for the current thread's user stack. */
#ifndef MARKPOOL_PROFILE_USER_STACK_H
#define MARKPOOL_PROFILE_USER_STACK_H

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <common/unwind.h>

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
static inline struct markpool_cursor markpool_user_cursor(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	return (struct markpool_cursor)
	{
		.pc = instruction_pointer(regs), .sp = user_stack_pointer(regs),
#if defined(CONFIG_X86_64)
		.fp.value = regs->bp, .aux.value = regs->bx,
		.scratch = { { regs->r11 }, { regs->r10 } },
#elif defined(CONFIG_ARM64)
		.fp.value = regs->regs[29], .aux.value = regs->regs[30],
		.scratch = { { regs->regs[12] }, { regs->regs[9] } },
#endif
	};
}

#endif /* MARKPOOL_PROFILE_USER_STACK_H */
