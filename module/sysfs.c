// SPDX-License-Identifier: GPL-2.0-only
/*
 * /sys/kernel/markpool, and the attributes of processes and pools. None takes a
 * lock that a process can hold, so a reader and its subject never wait for each
 * other.
 */
#include <linux/markpool.h>
#include <linux/pid.h>
#include <linux/sched/task.h>
#include <linux/sysfs.h>

#include "pool.h"
#include "process.h"
#include "sysfs.h"

struct kobject *markpool_sysfs_root;

static ssize_t show_bytes(char *buf, unsigned long nr_pages)
{
	return sysfs_emit(buf, "%llu\n", (u64)nr_pages << PAGE_SHIFT);
}

static ssize_t pid_show(struct kobject *kobj, struct kobj_attribute *attr,
			char *buf)
{
	return sysfs_emit(buf, "%d\n", pid_vnr(markpool_process_of(kobj)->pid));
}

static ssize_t alive_show(struct kobject *kobj, struct kobj_attribute *attr,
			  char *buf)
{
	const struct markpool_process *process = markpool_process_of(kobj);

	return sysfs_emit(buf, "%d\n", !READ_ONCE(process->ended));
}

static ssize_t comm_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *buf)
{
	const struct markpool_process *process = markpool_process_of(kobj);
	struct task_struct *task = NULL;
	char comm[TASK_COMM_LEN];

	/* After exec the task lives on, as another program. */
	if (!READ_ONCE(process->ended))
		task = get_pid_task(process->pid, PIDTYPE_TGID);
	if (!task)
		return sysfs_emit(buf, "%s\n", process->comm);

	get_task_comm(comm, task);
	put_task_struct(task);
	return sysfs_emit(buf, "%s\n", comm);
}

static ssize_t sealed_show(struct kobject *kobj, struct kobj_attribute *attr,
			   char *buf)
{
	const struct markpool_process *process = markpool_process_of(kobj);

	return sysfs_emit(buf, "%d\n", READ_ONCE(process->sealed));
}

static ssize_t pinned_bytes_show(struct kobject *kobj,
				 struct kobj_attribute *attr, char *buf)
{
	const struct markpool_process *process = markpool_process_of(kobj);

	return show_bytes(buf, atomic_long_read(&process->nr_pinned));
}

static ssize_t late_faults_show(struct kobject *kobj,
				struct kobj_attribute *attr, char *buf)
{
	const struct markpool_process *process = markpool_process_of(kobj);

	return sysfs_emit(buf, "%lld\n", atomic64_read(&process->late_faults));
}

static struct kobj_attribute pid_attr = __ATTR_RO_MODE(pid, 0400);
static struct kobj_attribute alive_attr = __ATTR_RO_MODE(alive, 0400);
static struct kobj_attribute comm_attr = __ATTR_RO_MODE(comm, 0400);
static struct kobj_attribute sealed_attr = __ATTR_RO_MODE(sealed, 0400);
static struct kobj_attribute pinned_attr = __ATTR_RO_MODE(pinned_bytes, 0400);
static struct kobj_attribute late_attr = __ATTR_RO_MODE(late_faults, 0400);

static struct attribute *process_attrs[] = {
	&pid_attr.attr,
	&alive_attr.attr,
	&comm_attr.attr,
	&sealed_attr.attr,
	&pinned_attr.attr,
	&late_attr.attr,
	NULL,
};

static const struct attribute_group process_group = { .attrs = process_attrs };

const struct attribute_group *markpool_process_groups[] = {
	&process_group,
	NULL,
};

static ssize_t name_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *buf)
{
	return sysfs_emit(buf, "%s\n", markpool_pool_of(kobj)->name);
}

static ssize_t size_show(struct kobject *kobj, struct kobj_attribute *attr,
			 char *buf)
{
	return show_bytes(buf, markpool_pool_of(kobj)->nr_pages);
}

static ssize_t pool_pinned_show(struct kobject *kobj,
				struct kobj_attribute *attr, char *buf)
{
	return show_bytes(buf, READ_ONCE(markpool_pool_of(kobj)->nr_pinned));
}

static ssize_t seals_show(struct kobject *kobj, struct kobj_attribute *attr,
			  char *buf)
{
	u32 seals = READ_ONCE(markpool_pool_of(kobj)->seals);

	if (seals & MARKPOOL_SEAL_WRITE)
		return sysfs_emit(buf, "alloc write\n");
	return sysfs_emit(buf, "%s\n", seals ? "alloc" : "none");
}

static struct kobj_attribute name_attr = __ATTR_RO_MODE(name, 0400);
static struct kobj_attribute size_attr = __ATTR_RO_MODE(size, 0400);
static struct kobj_attribute seals_attr = __ATTR_RO_MODE(seals, 0400);
static struct kobj_attribute pool_pinned_attr =
	__ATTR(pinned_bytes, 0400, pool_pinned_show, NULL);

static struct attribute *pool_attrs[] = {
	&name_attr.attr,
	&size_attr.attr,
	&pool_pinned_attr.attr,
	&seals_attr.attr,
	NULL,
};

static const struct attribute_group pool_group = { .attrs = pool_attrs };

const struct attribute_group *markpool_pool_groups[] = { &pool_group, NULL };

int __init markpool_sysfs_init(void)
{
	markpool_sysfs_root = kobject_create_and_add("markpool", kernel_kobj);
	return markpool_sysfs_root ? 0 : -ENOMEM;
}

void markpool_sysfs_exit(void)
{
	kobject_put(markpool_sysfs_root);
}
