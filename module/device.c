// SPDX-License-Identifier: GPL-2.0-only
/* /dev/markpool, and the table that dispatches its ioctls. */
#include <linux/build_bug.h>
#include <linux/markpool.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/nospec.h>

#include "call.h"
#include "device.h"
#include "limits.h"
#include "mapping.h"
#include "monitor/monitor.h"
#include "monitor/recorder.h"
#include "pool.h"
#include "pool_ioctl.h"
#include "process_seal.h"
#include "profile/ioctl.h"
#include "target.h"

union ioctl_arg {
	struct markpool_commit commit;
	struct markpool_create create;
	struct markpool_info info;
	struct markpool_seal seal;
	struct markpool_seal_process seal_process;
	struct markpool_profile_start profile_start;
	struct markpool_profile_stop profile_stop;
	struct markpool_profile_read profile_read;
	struct markpool_object_add object_add;
	struct markpool_object_place object_place;
	struct markpool_watch watch;
	struct markpool_attach attach;
	struct markpool_monitor monitor;
	struct markpool_recorder recorder;
};

/* The descriptors that take a command. */
#define ON_DEVICE BIT(0)
#define ON_TARGET BIT(1)

struct ioctl_op {
	unsigned int command;
	unsigned int descriptors;
	unsigned int size;
	unsigned int min_size;
	int (*handler)(struct markpool_call *call);
};

/* @_first_size is the structure's size when it was released: never change it. */
#define IOCTL_OP_ON(_descriptors, _command, _handler, _type, _first_size)  \
	[_IOC_NR(_command)] = {                                            \
		.descriptors = _descriptors,                               \
		.command = _command,                                       \
		.size = sizeof(_type) +                                    \
			BUILD_BUG_ON_ZERO(sizeof(_type) < (_first_size)) + \
			BUILD_BUG_ON_ZERO(sizeof(_type) >                  \
					  sizeof(union ioctl_arg)),        \
		.min_size = _first_size,                                   \
		.handler = _handler,                                       \
	}

#define IOCTL_OP(...) IOCTL_OP_ON(ON_DEVICE, __VA_ARGS__)

static const struct ioctl_op ioctl_ops[] = {
	IOCTL_OP(MARKPOOL_IOC_CREATE, markpool_ioctl_create,
		 struct markpool_create, 64),
	IOCTL_OP(MARKPOOL_IOC_COMMIT, markpool_ioctl_commit,
		 struct markpool_commit, 16),
	IOCTL_OP(MARKPOOL_IOC_SEAL, markpool_ioctl_seal, struct markpool_seal,
		 32),
	IOCTL_OP(MARKPOOL_IOC_INFO, markpool_ioctl_info, struct markpool_info,
		 80),
	IOCTL_OP_ON(ON_DEVICE | ON_TARGET, MARKPOOL_IOC_SEAL_PROCESS,
		    markpool_ioctl_seal_process, struct markpool_seal_process,
		    80),
	IOCTL_OP_ON(ON_DEVICE | ON_TARGET, MARKPOOL_IOC_PROFILE_START,
		    markpool_ioctl_profile_start, struct markpool_profile_start,
		    16),
	IOCTL_OP_ON(ON_DEVICE | ON_TARGET, MARKPOOL_IOC_PROFILE_STOP,
		    markpool_ioctl_profile_stop, struct markpool_profile_stop,
		    8),
	IOCTL_OP_ON(ON_DEVICE | ON_TARGET, MARKPOOL_IOC_PROFILE_READ,
		    markpool_ioctl_profile_read, struct markpool_profile_read,
		    32),
	IOCTL_OP_ON(ON_DEVICE | ON_TARGET, MARKPOOL_IOC_OBJECT_ADD,
		    markpool_ioctl_object_add, struct markpool_object_add, 32),
	IOCTL_OP_ON(ON_DEVICE | ON_TARGET, MARKPOOL_IOC_OBJECT_PLACE,
		    markpool_ioctl_object_place, struct markpool_object_place,
		    16),
	IOCTL_OP(MARKPOOL_IOC_WATCH, markpool_ioctl_watch,
		 struct markpool_watch, 16),
	IOCTL_OP(MARKPOOL_IOC_ATTACH, markpool_ioctl_attach,
		 struct markpool_attach, 16),
	IOCTL_OP_ON(ON_TARGET, MARKPOOL_IOC_MONITOR, markpool_ioctl_monitor,
		    struct markpool_monitor, 40),
	IOCTL_OP(MARKPOOL_IOC_RECORDER, markpool_ioctl_recorder,
		 struct markpool_recorder, 16),
};

/*
 * Checks an ioctl's argument, copies it, and calls its handler. @target is the
 * process that @file is attached to, or NULL if @file is the device.
 */
long markpool_dispatch(struct file *file, struct markpool_target *target,
		       unsigned int command, unsigned long user_arg)
{
	union ioctl_arg arg;
	struct markpool_call call = {
		.file = file,
		.target = target,
		.arg = &arg,
		.user_arg = (void __user *)user_arg,
	};
	unsigned int nr = _IOC_NR(command);
	const struct ioctl_op *op;
	u32 size;
	int err;

	if (nr >= ARRAY_SIZE(ioctl_ops))
		return -ENOTTY;
	op = &ioctl_ops[array_index_nospec(nr, ARRAY_SIZE(ioctl_ops))];
	if (op->command != command ||
	    !(op->descriptors & (target ? ON_TARGET : ON_DEVICE)))
		return -ENOTTY;

	if (get_user(size, (u32 __user *)call.user_arg))
		return -EFAULT;
	if (size < op->min_size)
		return -EINVAL;
	if (size > MARKPOOL_IOCTL_SIZE_MAX)
		return -E2BIG;
	err = copy_struct_from_user(&arg, op->size, call.user_arg, size);
	if (err)
		return err;

	call.reply_size = min(size, op->size);
	return op->handler(&call);
}

static long device_ioctl(struct file *file, unsigned int command,
			 unsigned long user_arg)
{
	return markpool_dispatch(file, NULL, command, user_arg);
}

static int device_open(struct inode *inode, struct file *file)
{
	/* The misc core put its own pointer here. It is the pool's place. */
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		markpool_pool_detach(file->private_data);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.mmap = markpool_mapping_create,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "markpool",
	.fops = &device_fops,
	.mode = 0600,
};

int __init markpool_device_init(void)
{
	return misc_register(&device);
}

void markpool_device_exit(void)
{
	misc_deregister(&device);
}
