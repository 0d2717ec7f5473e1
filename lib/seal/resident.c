// SPDX-License-Identifier: MIT
/* Holding a process without the module: resident, and locked if it may be. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "kernel/device.h"
#include "kernel/region.h"
#include "kernel/sys.h"
#include "seal/residency.h"

/* Another process's mmap() waits while this many of its pages come in. */
#define PAGES_PER_CALL 4

/*
 * process_vm_writev() faults in the other process's pages before it copies, and
 * from a source that cannot be read it copies nothing. process_vm_readv() does
 * the same for reading. Either fails with EFAULT whether or not the pages came,
 * so a true read of the last byte tells whether the mapping is sound to its end.
 */
static int fault_in_remote(pid_t pid, char *start, size_t bytes, bool write)
{
	const size_t step = PAGES_PER_CALL * mark_page_size();
	char last, *end = start + bytes;
	struct iovec here = { .iov_len = 1 }, there;
	long result = -EFAULT;

	here.iov_base =
		mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (here.iov_base == MAP_FAILED)
		return -errno;
	for (char *at = start; at < end && result == -EFAULT; at += step) {
		size_t left = end - at;

		there = (struct iovec){ at, left < step ? left : step };
		result = write ? mark_sys(process_vm_writev, pid, &here, 1L,
					  &there, 1L, 0L) :
				 mark_sys(process_vm_readv, pid, &here, 1L,
					  &there, 1L, 0L);
	}
	munmap(here.iov_base, 1);
	if (result != -EFAULT)
		return result;

	here.iov_base = &last;
	there = (struct iovec){ end - 1, 1 };
	result = mark_sys(process_vm_readv, pid, &here, 1L, &there, 1L, 0L);
	return result < 0 ? result : 0;
}

int mark_residency_fault_in(const struct mark_residency *residency,
			    const struct mark_maps *maps, bool write)
{
	if (residency->pid)
		return fault_in_remote(residency->pid, maps->start, maps->bytes,
				       write);
	return mark_sys(madvise, maps->start, maps->bytes,
			write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

/* What libc gives a thread. It starts from the process's RLIMIT_STACK. */
static size_t default_stack_size(pid_t pid)
{
	struct rlimit limit;
	pthread_attr_t attr;
	size_t size;

	if (pid && !prlimit(pid, RLIMIT_STACK, NULL, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY)
		return mark_whole_pages(limit.rlim_cur);
	pthread_attr_init(&attr);
	pthread_attr_getstacksize(&attr, &size);
	pthread_attr_destroy(&attr);
	return size;
}

/* Moves to the next private mapping, and narrows it to the part to hold. */
static bool next_range(struct mark_maps *maps, size_t stack)
{
	do {
		if (!mark_maps_next(maps))
			return false;
	} while (!maps->readable || maps->shared ||
		 !strncmp(maps->name, "[v", 2));

	/* A thread's stack may have merged with the mapping above it. */
	if (maps->guarded && !*maps->name && maps->bytes >= stack &&
	    stack > MARK_HELD_THREAD_STACK) {
		maps->start += stack - MARK_HELD_THREAD_STACK;
		maps->bytes -= stack - MARK_HELD_THREAD_STACK;
	}
	return true;
}

/* Locks that fell short of the whole would only use up the program's limit. */
static bool may_lock(uint64_t bytes)
{
	struct rlimit limit;

	return !geteuid() ||
	       (!getrlimit(RLIMIT_MEMLOCK, &limit) && bytes <= limit.rlim_cur);
}

static bool lock(const struct mark_maps *maps)
{
	/* A stack whose lowest page is locked cannot grow past the limit. */
	size_t skip = strcmp(maps->name, "[stack]") ? 0 : mark_page_size();

	return !mlock2(maps->start + skip, maps->bytes - skip, MLOCK_ONFAULT);
}

static int hold_ranges(struct mark_residency *residency, size_t stack,
		       bool locked)
{
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid), refusal = 0;

	while (!error && next_range(&maps, stack)) {
		int missed = -EFAULT;

		if (!mark_residency_excludes(residency, maps.name))
			missed = mark_residency_fault_in(residency, &maps,
							 maps.writable);
		if (missed)
			mark_residency_missed(residency, maps.name, maps.bytes);
		else
			locked = locked && lock(&maps);
		if (residency->pid && missed && missed != -EFAULT)
			refusal = missed;
	}
	residency->held.guarantees = MARK_GUARANTEE_RESIDENT |
				     (locked ? MARK_GUARANTEE_LOCKED : 0);
	return refusal ? mark_fail_errno(refusal, "make the process resident") :
			 error;
}

int mark_residency_populate(struct mark_residency *residency)
{
	size_t stack = default_stack_size(residency->pid);
	uint64_t total = 0, writable = 0;
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid);

	while (!error && next_range(&maps, stack)) {
		if (mark_residency_excludes(residency, maps.name))
			continue;
		total += maps.bytes;
		writable += maps.writable ? maps.bytes : 0;
	}
	error = error ?: mark_residency_check_limit(residency, writable);
	return error ?:
		       hold_ranges(residency, stack,
				   !residency->pid && may_lock(total));
}
