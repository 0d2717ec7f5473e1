/* SPDX-License-Identifier: MIT */
/*
 * System calls that the first malloc makes. They bypass libc's wrappers, which
 * another preload may have replaced with ones that call malloc, and in which a
 * thread can be cancelled. Each returns a negative errno on failure.
 */
#ifndef MARK_KERNEL_SYS_H
#define MARK_KERNEL_SYS_H

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mark/base.h>

static inline long mark_sys_result(long result)
{
	return result == -1 ? -errno : result;
}

#define mark_sys(name, ...) mark_sys_result(syscall(SYS_##name, __VA_ARGS__))

static inline int mark_sys_open(const char *path, int flags)
{
	return mark_sys(openat, AT_FDCWD, path, flags | O_CLOEXEC);
}

static inline long mark_sys_mmap(void *address, size_t size, int protection,
				 int flags, int fd)
{
	return mark_sys(mmap, address, size, protection, flags, fd, 0L);
}

#endif /* MARK_KERNEL_SYS_H */
