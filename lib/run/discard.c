// SPDX-License-Identifier: MIT
/*
 * Without the module a seal locks memory, and Linux will not discard a locked
 * page. A program that never asked for locks may take that for a fatal error.
 */
#include <errno.h>

#include "run/channel.h"
#include "run/libc.h"

EXPORTED int madvise(void *start, size_t bytes, int advice)
{
	int saved = errno;
	int result = libc()->madvise(start, bytes, advice);

	if (!result || errno != EINVAL || !recording() || record->module ||
	    advice != MADV_DONTNEED)
		return result;
	errno = saved;
	return libc()->madvise(start, bytes, MADV_DONTNEED_LOCKED);
}
