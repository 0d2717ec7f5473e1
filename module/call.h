/* SPDX-License-Identifier: GPL-2.0-only */
/* One ioctl in progress. */
#ifndef MARKPOOL_CALL_H
#define MARKPOOL_CALL_H

#include <linux/fs.h>
#include <linux/uaccess.h>

struct markpool_target;

/**
 * struct markpool_call - What the handler of an ioctl is given
 * @file: The descriptor's file.
 * @target: The process that it is attached to, or NULL if it is the device's.
 * @arg: A copy of the argument, with zeroes for what the caller left out.
 * @user_arg: Where it came from.
 * @reply_size: How much of it both sides know.
 */
struct markpool_call {
	struct file *file;
	struct markpool_target *target;
	void *arg;
	void __user *user_arg;
	size_t reply_size;
};

/*
 * Copies @call->arg back. A handler does so before it publishes its work, so
 * that a bad pointer changes nothing.
 */
static inline int markpool_call_reply(const struct markpool_call *call)
{
	if (copy_to_user(call->user_arg, call->arg, call->reply_size))
		return -EFAULT;
	return 0;
}

/* Fails the call with @err; EDQUOT alone comes with results. */
static inline int markpool_call_fail(const struct markpool_call *call, int err)
{
	return err == -EDQUOT ? markpool_call_reply(call) ?: err : err;
}

#endif /* MARKPOOL_CALL_H */
