// SPDX-License-Identifier: GPL-2.0-only
/* The profile/ directory of a process in sysfs. */
#include <linux/sysfs.h>
#include <common/calltree.h>

#include "../compat.h"
#include "dead.h"
#include "sysfs.h"

static struct markpool_profile *profile_of(struct kobject *kobj)
{
	return markpool_process_of(kobj)->profile;
}

/* Even counts and times reveal something of a process that is private. */
static ssize_t show_number(struct kobject *kobj, char *buf, u64 number)
{
	if (!markpool_process_may_read(markpool_process_of(kobj)))
		return -EACCES;
	return sysfs_emit(buf, "%llu\n", number);
}

static ssize_t hz_show(struct kobject *kobj, struct kobj_attribute *attr,
		       char *buf)
{
	return show_number(kobj, buf, READ_ONCE(profile_of(kobj)->hz));
}

static ssize_t samples_show(struct kobject *kobj, struct kobj_attribute *attr,
			    char *buf)
{
	return show_number(kobj, buf,
			   atomic64_read(&profile_of(kobj)->samples));
}

static ssize_t dropped_show(struct kobject *kobj, struct kobj_attribute *attr,
			    char *buf)
{
	struct markpool_profile *profile = profile_of(kobj);
	const struct markpool_tree *tree;
	u32 dropped;

	mutex_lock(&profile->lock);
	tree = profile->trees[MARKPOOL_PART_CPU];
	dropped = tree ? READ_ONCE(tree->nodes[0].count) : 0;
	mutex_unlock(&profile->lock);
	return show_number(kobj, buf, dropped);
}

static ssize_t cpu_ns_show(struct kobject *kobj, struct kobj_attribute *attr,
			   char *buf)
{
	return show_number(kobj, buf, atomic64_read(&profile_of(kobj)->cpu_ns));
}

static ssize_t discard_store(struct kobject *kobj, struct kobj_attribute *attr,
			     const char *buf, size_t count)
{
	if (!sysfs_streq(buf, "1"))
		return -EINVAL;
	markpool_dead_discard(profile_of(kobj));
	return count;
}

static ssize_t part_read(struct file *file, struct kobject *kobj,
			 MARKPOOL_BIN_CONST struct bin_attribute *attr,
			 char *buf, loff_t offset, size_t count)
{
	struct markpool_profile *profile = profile_of(kobj);
	const char *data;

	mutex_lock(&profile->lock);
	data = markpool_profile_part(profile, (uintptr_t)attr->private, offset,
				     &count);
	if (data)
		memcpy(buf, data, count);
	mutex_unlock(&profile->lock);
	/*
	 * Check after the copy, as the process may have become private during
	 * it.
	 */
	return markpool_process_may_read(profile->process) ? (ssize_t)count :
							     -EACCES;
}

static struct kobj_attribute hz_attr = __ATTR_RO_MODE(hz, 0400);
static struct kobj_attribute samples_attr = __ATTR_RO_MODE(samples, 0400);
static struct kobj_attribute dropped_attr = __ATTR_RO_MODE(dropped, 0400);
static struct kobj_attribute cpu_ns_attr = __ATTR_RO_MODE(cpu_ns, 0400);
static struct kobj_attribute discard_attr = __ATTR_WO(discard);

static struct attribute *attrs[] = {
	&hz_attr.attr,	   &samples_attr.attr, &dropped_attr.attr,
	&cpu_ns_attr.attr, &discard_attr.attr, NULL,
};

#define PART_ATTR(_name, _part)                           \
	static struct bin_attribute _name##_attr = {      \
		.attr = { .name = #_name, .mode = 0400 }, \
		.private = (void *)(_part),               \
		.read = part_read,                        \
	}

PART_ATTR(objects, MARKPOOL_PART_OBJECTS);
PART_ATTR(cpu, MARKPOOL_PART_CPU);
PART_ATTR(faults, MARKPOOL_PART_FAULTS);
PART_ATTR(blocks, MARKPOOL_PART_BLOCKS);

static MARKPOOL_BIN_CONST struct bin_attribute *parts[] = {
	&objects_attr, &cpu_attr, &faults_attr, &blocks_attr, NULL,
};

static const struct attribute_group group = {
	.name = "profile",
	.attrs = attrs,
	.bin_attrs = parts,
};

int markpool_profile_show(struct markpool_profile *profile)
{
	return sysfs_create_group(&profile->process->kobj, &group);
}

void markpool_profile_hide(struct markpool_profile *profile)
{
	sysfs_remove_group(&profile->process->kobj, &group);
}
