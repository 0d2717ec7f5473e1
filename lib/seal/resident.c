// SPDX-License-Identifier: MIT
/* Holding a process without the module: resident, and locked if it may be. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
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

int mark_residency_fault_in(const struct mark_residency *residency, char *start,
			    size_t bytes, bool write)
{
	if (residency->pid)
		return fault_in_remote(residency->pid, start, bytes, write);
	return mark_sys(madvise, start, bytes,
			write ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
}

/* Moves to the next mapping that is memory, and can be read. */
static bool next_mapping(struct mark_maps *maps)
{
	do {
		if (!mark_maps_next(maps))
			return false;
	} while (!maps->readable || mark_maps_is_named(maps, "[v") ||
		 (maps->shared && mark_maps_is_device(maps)));
	return true;
}

/* Locks that fell short of the whole would only use up the program's limit. */
static bool may_lock(uint64_t bytes)
{
	struct rlimit limit;

	return !geteuid() ||
	       (!getrlimit(RLIMIT_MEMLOCK, &limit) && bytes <= limit.rlim_cur);
}

/* Whether the kernel can evict its pages to a file, and so needs no swap for that. */
static bool is_file_backed(const struct mark_maps *maps)
{
	return maps->file.inode && (maps->shared || !maps->writable) &&
	       !mark_maps_is_named(maps, "/memfd:") &&
	       !mark_maps_is_named(maps, "/SYSV") &&
	       !mark_maps_is_named(maps, "/dev/");
}

static bool has_swap(void)
{
	struct sysinfo machine;

	return sysinfo(&machine) || machine.totalswap;
}

/* Returns whether the part from @start to @end can no longer be evicted. */
static bool lock(const struct mark_residency *residency,
		 const struct mark_maps *maps, char *start, const char *end)
{
	if (residency->pid)
		return is_file_backed(maps) ?
			       residency->lock_file(residency, maps) :
			       !has_swap();
	/* A stack whose lowest page is locked cannot grow past the limit. */
	start += strcmp(maps->name, "[stack]") ? 0 : mark_page_size();
	return !mlock2(start, end - start, MLOCK_ONFAULT);
}

/*
 * Brings in a private part, and lists what it cannot. MADV_GUARD_INSTALL makes
 * single pages refuse: it goes on past them, and does not list a stack's own.
 */
static int bring_in(struct mark_residency *residency,
		    const struct mark_maps *maps, const struct mark_part *part)
{
	const size_t page = mark_page_size();
	char *at = part->start;
	int error;

	while (part->may_have_guard && at + page < part->end &&
	       mark_residency_fault_in(residency, at, page, false) == -EFAULT)
		at += page;
	error = mark_residency_fault_in(residency, at, part->end - at,
					maps->writable);
	if (error != -EFAULT || maps->file.inode) {
		if (error)
			mark_residency_missed(residency, maps->name, "",
					      part->end - at);
		return error;
	}
	for (; at < part->end; at += page)
		if (mark_residency_fault_in(residency, at, page,
					    maps->writable))
			mark_residency_missed(residency, maps->name, "", page);
	return 0;
}

static int hold_mappings(struct mark_residency *residency, bool locking)
{
	bool locked = locking;
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid), refusal = 0;

	while (!error && next_mapping(&maps)) {
		struct mark_part part = { 0 };

		if (mark_residency_leaves(residency, &maps)) {
			if (!maps.shared)
				mark_residency_missed(residency, maps.name, "",
						      maps.bytes);
			continue;
		}
		while (mark_stacks_next_part(&residency->stacks, &maps,
					     &part)) {
			int missed = maps.shared ?
					     0 :
					     bring_in(residency, &maps, &part);

			if (!missed && locking)
				locked &= lock(residency, &maps, part.start,
					       part.end);
			else if (missed && residency->pid && missed != -EFAULT)
				refusal = missed;
		}
	}
	residency->held.guarantees = MARK_GUARANTEE_RESIDENT |
				     (locked ? MARK_GUARANTEE_LOCKED : 0);
	return refusal ? mark_fail_errno(refusal, "make the process resident") :
			 error;
}

int mark_residency_populate(struct mark_residency *residency)
{
	uint64_t to_lock = 0, own = 0, writable = 0;
	struct mark_maps maps;
	int error = mark_maps_open(&maps, residency->pid);
	bool locking;

	while (!error && next_mapping(&maps)) {
		struct mark_part part = { 0 };
		uint64_t bytes = 0;

		if (mark_residency_leaves(residency, &maps))
			continue;
		while (mark_stacks_next_part(&residency->stacks, &maps, &part))
			bytes += part.end - part.start;
		to_lock += !residency->pid || is_file_backed(&maps) ? bytes : 0;
		own += maps.shared ? 0 : bytes;
		writable += maps.writable && !maps.shared ? bytes : 0;
	}
	/* Unless they are locked, a file's pages give way to one another. */
	locking = may_lock(to_lock);
	error = error ?:
			mark_residency_check_limit(residency,
						   locking ? own : writable);
	return error ?: hold_mappings(residency, locking);
}
