// SPDX-License-Identifier: MIT
/*
 * Calls that take memory from the kernel, or that bring pages in. The kernel
 * raises no event for the faults of the second kind, so to give them a stack
 * they are counted around the call.
 */
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "run/event.h"
#include "run/intercept/heap.h"
#include "run/intercept/wrappers.h"
#include "run/libc.h"
#include "run/objects.h"
#include "run/policy.h"
#include "run/threads.h"
#include "seal/maps.h"

bool memory_admit(size_t bytes, const void *from)
{
	/* An allocator's own mapping is part of the call that was recorded. */
	return self.in_allocator || self.local.bypass || heap_is_quiet(false) ||
	       policy_admit(bytes, from, false);
}

/* In a scope, a mapping that is reported as an allocation is not also a call. */
static bool forbids_allocation(void)
{
	return sensor.plan.forbidden_in_scope & 1U << RUN_ALLOC;
}

struct count {
	struct markpool_event event;
	const void *from;
	uint32_t faults; /* threads_silent_faults() before the call */
};

static struct count begin(const void *from)
{
	struct count count = { .from = from };

	if (self.thread->counting && !mark_sandboxed && !self.in_allocator)
		count.event = event_begin(RUN_POPULATED);
	if (count.event.phase)
		count.faults = threads_silent_faults();
	return count;
}

static void end(struct count *count)
{
	int32_t faults = count->event.phase ?
				 threads_silent_faults() - count->faults :
				 0;
	int saved = errno;

	if (faults <= 0)
		return;
	__atomic_fetch_add(&count->event.thread->faults_seen, faults,
			   __ATOMIC_RELAXED);
	policy_populated(&count->event, faults, count->from);
	errno = saved;
}

/* Counts the faults from here to the end of the block. */
#define COUNT_FAULTS \
	struct count count __attribute__((cleanup(end))) = begin(CALLER)

EXPORTED void *mmap(void *start, size_t bytes, int protection, int flags,
		    int fd, off_t offset)
{
	if (!(flags & MAP_ANONYMOUS && forbids_allocation()))
		CALLS_NOTICE();
	if (flags & MAP_ANONYMOUS) {
		objects_notice_arena(bytes, CALLER);
		if (!memory_admit(bytes, CALLER))
			return MAP_FAILED;
	}
	COUNT_FAULTS;
	return libc()->mmap(start, bytes, protection, flags, fd, offset);
}

EXPORTED typeof(mmap64) mmap64 __attribute__((alias("mmap")));

EXPORTED void *mremap(void *start, size_t bytes, size_t new_bytes, int flags,
		      ...)
{
	void *target = NULL;
	va_list rest;

	if (!(new_bytes > bytes && forbids_allocation()))
		CALLS_NOTICE();
	va_start(rest, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		target = va_arg(rest, void *);
	va_end(rest);
	if (new_bytes > bytes && !memory_admit(new_bytes - bytes, CALLER))
		return MAP_FAILED;
	COUNT_FAULTS;
	return libc()->mremap(start, bytes, new_bytes, flags, target);
}

EXPORTED void *sbrk(intptr_t bytes)
{
	if (bytes > 0 && !memory_admit(bytes, CALLER))
		return (void *)-1;
	return libc()->sbrk(bytes);
}

EXPORTED int brk(void *top)
{
	intptr_t bytes = (char *)top - (char *)libc()->sbrk(0);

	if (bytes > 0 && !memory_admit(bytes, CALLER))
		return -1;
	return libc()->brk(top);
}

EXPORTED int madvise(void *start, size_t bytes, int advice)
{
	int saved = errno, result;
	COUNT_FAULTS;

	CALLS_NOTICE();
	result = libc()->madvise(start, bytes, advice);
	if (!result || errno != EINVAL || advice != MADV_DONTNEED ||
	    !sensor.plan.pin)
		return result;
	/* The pool is locked, which the program never asked for: drop it anyway. */
	errno = saved;
	return libc()->madvise(start, bytes, MADV_DONTNEED_LOCKED);
}

EXPORTED int mlock(const void *start, size_t bytes)
{
	COUNT_FAULTS;

	CALLS_NOTICE();
	return libc()->mlock(start, bytes);
}

EXPORTED int mlock2(const void *start, size_t bytes, unsigned int flags)
{
	COUNT_FAULTS;

	CALLS_NOTICE();
	return libc()->mlock2(start, bytes, flags);
}

static bool is_checkers(const struct mark_maps *maps)
{
	return strstr(maps->name, "/" RUN_DIRECTORY_PREFIX) ||
	       strstr(maps->name, "/" RUN_LIBRARY);
}

/* Does what MCL_CURRENT does, except to our mappings and unreadable ones. Returns 0 or -1. */
static int lock_programs(unsigned int flags)
{
	struct mark_maps maps;
	int result = 0;

	if (mark_maps_open(&maps, 0))
		return -1;
	while (mark_maps_next(&maps))
		if (maps.readable && !is_checkers(&maps) &&
		    strncmp(maps.name, "[v", 2) &&
		    libc()->mlock2(maps.start, maps.bytes, flags))
			result = -1;
	return result;
}

/* The program's RLIMIT_MEMLOCK was not chosen with the record in mind. */
EXPORTED int mlockall(int flags)
{
	int saved = errno;
	COUNT_FAULTS;

	CALLS_NOTICE();
	if (!libc()->mlockall(flags)) {
		if (sensor.record && !mark_sandboxed) {
			munlock(sensor.board, sizeof(*sensor.board));
			munlock(sensor.record,
				run_tree_offset(run_nr_trees(&sensor.plan)));
		}
		return 0;
	}
	if (errno != ENOMEM || !sensor.record || mark_sandboxed)
		return -1;
	if (lock_programs(flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0)) {
		munlockall();
		errno = ENOMEM;
		return -1;
	}
	errno = saved;
	return flags & MCL_FUTURE ? libc()->mlockall(flags & ~MCL_CURRENT) : 0;
}
