// SPDX-License-Identifier: GPL-2.0-only
/* Another process, over which the holder of a descriptor has proved its rights. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/markpool_monitor.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "device.h"
#include "monitor/monitor.h"
#include "process.h"
#include "profile/lifetime.h"
#include "target.h"

/*
 * Returns a reference to a thread of @pid that has not begun to exit, with one
 * to its address space in @mm; or NULL. The main thread may have ended first.
 */
static struct task_struct *get_live_thread(struct pid *pid,
					   struct mm_struct **mm)
{
	struct task_struct *leader, *thread, *found = NULL;

	rcu_read_lock();
	leader = pid_task(pid, PIDTYPE_TGID);
	if (!leader)
		goto out_unlock;
	for_each_thread(leader, thread) {
		*mm = thread->flags & PF_EXITING ? NULL : get_task_mm(thread);
		if (*mm) {
			found = get_task_struct(thread);
			break;
		}
	}
out_unlock:
	rcu_read_unlock();
	return found;
}

/**
 * markpool_target_lock() - Lock a target, and keep its address space in being
 * @target: The target.
 *
 * Context: Sleeps.
 * Return: One of its threads, for markpool_target_unlock(); or an error pointer:
 * -EINTR, or -ESRCH if it has ended or runs another program.
 */
struct task_struct *markpool_target_lock(struct markpool_target *target)
{
	struct mm_struct *mm;
	struct task_struct *thread = get_live_thread(target->pid, &mm);
	int err;

	if (!thread)
		return ERR_PTR(-ESRCH);
	err = mm == target->mm ? mutex_lock_killable(&target->lock) : -ESRCH;
	if (!err)
		return thread;
	mmput(mm);
	put_task_struct(thread);
	return ERR_PTR(err);
}

/* Undoes markpool_target_lock(), which returned @thread. */
void markpool_target_unlock(struct markpool_target *target,
			    struct task_struct *thread)
{
	mutex_unlock(&target->lock);
	mmput(target->mm);
	put_task_struct(thread);
}

static void target_destroy(struct markpool_target *target)
{
	if (target->monitor)
		markpool_monitor_destroy(target->monitor);
	if (target->profile)
		markpool_profile_destroy_foreign(target->profile);
	if (target->process)
		markpool_process_destroy_unlisted(target->process);
	markpool_access_destroy(&target->access);
	mmdrop(target->mm);
	put_pid(target->pid);
	mutex_destroy(&target->lock);
	kfree(target);
}

static int target_release(struct inode *inode, struct file *file)
{
	target_destroy(file->private_data);
	return 0;
}

static int target_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct markpool_target *target = file->private_data;
	struct markpool_monitor_state *monitor;

	/* Pairs with the store in monitor_create(). */
	monitor = smp_load_acquire(&target->monitor);
	return monitor ? markpool_buffer_share(&monitor->findings, vma) :
			 -ENXIO;
}

static long target_ioctl(struct file *file, unsigned int command,
			 unsigned long user_arg)
{
	return markpool_dispatch(file, file->private_data, command, user_arg);
}

static const struct file_operations target_fops = {
	.owner = THIS_MODULE,
	.release = target_release,
	.mmap = target_mmap,
	.unlocked_ioctl = target_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/*
 * ptrace_may_access() is not exported. But whoever opened /proc/PID/mem passed
 * it, Yama and the security modules, for the address space that the file holds.
 */
static int check_proof(int fd, const struct mm_struct *mm)
{
	struct file *file = fget(fd);
	struct name_snapshot name;
	bool proof;

	if (!file)
		return -EBADF;
	take_dentry_name_snapshot(&name, file->f_path.dentry);
	proof = file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
		!strcmp(name.name.name, "mem") &&
		(file->f_mode & FMODE_WRITE) && file->private_data == mm;
	release_dentry_name_snapshot(&name);
	fput(file);
	return proof ? 0 : -EPERM;
}

static int target_create(struct pid *pid, struct mm_struct *mm)
{
	struct markpool_target *target;
	int fd;

	target = kzalloc(sizeof(*target), GFP_KERNEL_ACCOUNT);
	if (!target)
		return -ENOMEM;
	target->pid = get_pid(pid);
	target->mm = mm;
	mmgrab(mm);
	markpool_access_init(&target->access);
	mutex_init(&target->lock);

	/* As it is read-only, no shared mapping of it can ever be writable. */
	fd = anon_inode_getfd("[markpool-target]", &target_fops, target,
			      O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		target_destroy(target);
	return fd;
}

int markpool_ioctl_attach(struct markpool_call *call)
{
	const struct markpool_attach *attach = call->arg;
	struct task_struct *thread;
	struct mm_struct *mm;
	int result = -ESRCH;
	struct pid *pid;

	if (attach->flags)
		return -EOPNOTSUPP;
	pid = find_get_pid(attach->pid);
	thread = get_live_thread(pid, &mm);
	if (thread) {
		result = check_proof(attach->mem_fd, mm);
		if (!result)
			result = target_create(pid, mm);
		mmput(mm);
		put_task_struct(thread);
	}
	put_pid(pid);
	return result;
}
