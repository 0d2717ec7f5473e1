// SPDX-License-Identifier: MIT
/* The way to /dev/markpool. */
#include "kernel/device.h"

#include <mark/units.h>
#include <string.h>
#include <sys/resource.h>

#include <linux/markpool.h>

#include "core/error.h"
#include "core/settings.h"
#include "kernel/sys.h"

/* Needs vary by a few pages from run to run, so advice leaves some room. */
#define MEMLOCK_STEP (1 << 20)

int mark_fail_errno(int err, const char *what)
{
	return mark_fail(-err, "cannot %s: %s", what, strerrordesc_np(-err));
}

static int explain_open(int err, enum mark_backend backend)
{
	if (err == -ENOENT || err == -ENODEV || err == -ENXIO)
		return mark_fail(
			backend == MARK_BACKEND_AUTO ? ENODEV : ENOENT,
			"%s is missing: load the module with \"modprobe markpool\"",
			MARKPOOL_DEVICE);
	if (err == -EACCES || err == -EPERM)
		return mark_fail(
			EACCES,
			"no permission for %s: join the group \"markpool\" and log in again, or set MARK_BACKEND=user to do without it",
			MARKPOOL_DEVICE);
	return mark_fail_errno(err, "open " MARKPOOL_DEVICE);
}

int mark_device_open(void)
{
	enum mark_backend backend = mark_setting_backend();
	struct markpool_info info = { .size = sizeof(info) };
	int fd, err;

	if (backend == MARK_BACKEND_USER)
		return mark_fail(ENODEV,
				 "MARK_BACKEND=user rules out the module");
	fd = mark_sys_open(MARKPOOL_DEVICE, O_RDWR);
	if (fd < 0)
		return explain_open(fd, backend);
	err = mark_sys(ioctl, fd, MARKPOOL_IOC_INFO, &info);
	if (!err && info.out_version == MARKPOOL_ABI_VERSION)
		return fd;
	mark_sys(close, fd);
	if (err && err != -ENOTTY)
		return mark_fail_errno(err, "query " MARKPOOL_DEVICE);
	return mark_fail(
		EPROTO,
		"%s has interface version %u, and libmark needs %u: install both from one release, and reload the module",
		MARKPOOL_DEVICE, info.out_version, MARKPOOL_ABI_VERSION);
}

int mark_device_call(unsigned long command, void *argument, const char *what)
{
	int fd = mark_device_open(), err;

	if (fd < 0)
		return fd;
	err = mark_sys(ioctl, fd, command, argument);
	mark_sys(close, fd);
	return err < 0 ? mark_fail_errno(err, what) : 0;
}

int mark_fail_memlock(const char *what, uint64_t needed)
{
	unsigned long long advice = (needed / MEMLOCK_STEP + 1) * MEMLOCK_STEP;
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return mark_fail(
		EDQUOT,
		"cannot %s: this user needs %s of locked memory, and RLIMIT_MEMLOCK is %s. Raise it: \"ulimit -l %llu\", or the same in limits.conf, or LimitMEMLOCK=%lluM",
		what, mark_format_size(needed).text,
		mark_format_size(limit.rlim_cur).text, advice >> 10,
		advice >> 20);
}
