/* SPDX-License-Identifier: MIT */
/* Nanoseconds, as the kernel takes them. */
#ifndef MARK_CORE_TIMESPEC_H
#define MARK_CORE_TIMESPEC_H

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

static inline struct timespec mark_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / NS_PER_SECOND,
				  .tv_nsec = ns % NS_PER_SECOND };
}

#endif /* MARK_CORE_TIMESPEC_H */
