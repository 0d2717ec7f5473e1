// SPDX-License-Identifier: GPL-2.0-only
/* A preload that makes /proc look as it does without CONFIG_PROC_CHILDREN. */
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static const char *hide(const char *path)
{
	return strcmp(basename(path), "children") ? path : "";
}

int access(const char *path, int mode)
{
	return faccessat(AT_FDCWD, hide(path), mode, 0);
}

int open(const char *path, int flags, ...)
{
	va_list rest;
	mode_t mode;

	va_start(rest, flags);
	mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
	va_end(rest);
	return openat(AT_FDCWD, hide(path), flags, mode);
}
