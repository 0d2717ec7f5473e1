// SPDX-License-Identifier: GPL-2.0-only
/* markpool: pinned pools, seals and profiles for real-time programs. */
#include <linux/init.h>
#include <linux/module.h>

#include "device.h"
#include "monitor/monitor.h"
#include "monitor/recorder.h"
#include "profile/lifetime.h"
#include "sysfs.h"

static int __init markpool_init(void)
{
	int err;

	err = markpool_sysfs_init();
	if (err)
		return err;
	err = markpool_profiles_init();
	if (err)
		goto err_exit_sysfs;
	err = markpool_recorders_init();
	if (err)
		goto err_exit_profiles;
	err = markpool_monitors_init();
	if (err)
		goto err_exit_recorders;

	/* Last, because it can be opened at once. */
	err = markpool_device_init();
	if (err)
		goto err_exit_monitors;
	return 0;

err_exit_monitors:
	markpool_monitors_exit();
err_exit_recorders:
	markpool_recorders_exit();
err_exit_profiles:
	markpool_profiles_exit();
err_exit_sysfs:
	markpool_sysfs_exit();
	return err;
}

static void __exit markpool_exit(void)
{
	markpool_device_exit();
	markpool_monitors_exit();
	markpool_recorders_exit();
	markpool_profiles_exit();
	markpool_sysfs_exit();
}

module_init(markpool_init);
module_exit(markpool_exit);

MODULE_DESCRIPTION("Pinned pools, seals and profiles for real-time programs");
MODULE_LICENSE("GPL");
