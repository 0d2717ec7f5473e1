// SPDX-License-Identifier: MIT
/*
 * Calls that may bring pages in, as any mmap() does after mlockall(). The kernel
 * raises no event for those faults, so the module finds them only later, with
 * no stack. Here they are counted around the call.
 */
#include <errno.h>
#include <stdarg.h>
#include <sys/resource.h>

#include "run/libc.h"
#include "run/watcher.h"

static long thread_faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* The thread's faults so far, or -1 if they are not to be recorded. */
static long begin(void)
{
	return watcher_minds_faults() ? thread_faults() : -1;
}

static void end(const long *before)
{
	long faults = *before < 0 ? 0 : thread_faults() - *before;
	int saved = errno;

	if (faults)
		watcher_populated(faults);
	errno = saved;
}

/* From here to the end of the block. */
#define COUNT_FAULTS const long before __attribute__((cleanup(end))) = begin()

EXPORTED void *mmap(void *start, size_t bytes, int protection, int flags,
		    int fd, off_t offset)
{
	COUNT_FAULTS;

	return libc()->mmap(start, bytes, protection, flags, fd, offset);
}

EXPORTED typeof(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORTED void *mremap(void *start, size_t bytes, size_t new_bytes, int flags,
		      ...)
{
	void *target = NULL;
	va_list rest;
	COUNT_FAULTS;

	va_start(rest, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		target = va_arg(rest, void *);
	va_end(rest);
	return libc()->mremap(start, bytes, new_bytes, flags, target);
}

EXPORTED int mlock(const void *start, size_t bytes)
{
	COUNT_FAULTS;

	return libc()->mlock(start, bytes);
}

EXPORTED int mlockall(int flags)
{
	COUNT_FAULTS;

	return libc()->mlockall(flags);
}
