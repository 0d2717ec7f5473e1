/* SPDX-License-Identifier: GPL-2.0-only */
/* /sys/kernel/markpool, and the attributes of processes and pools. */
#ifndef MARKPOOL_SYSFS_H
#define MARKPOOL_SYSFS_H

#include <linux/kobject.h>

extern struct kobject *markpool_sysfs_root;
extern const struct attribute_group *markpool_process_groups[];
extern const struct attribute_group *markpool_pool_groups[];

int markpool_sysfs_init(void);
void markpool_sysfs_exit(void);

#endif /* MARKPOOL_SYSFS_H */
