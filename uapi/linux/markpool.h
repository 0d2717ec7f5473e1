/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The interface of /dev/markpool: pools, their seals, and the process seal. */
#ifndef _UAPI_LINUX_MARKPOOL_H
#define _UAPI_LINUX_MARKPOOL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/**
 * DOC: Conventions
 *
 * Each ioctl takes a structure whose first field is its size. Structures only
 * grow: the module accepts a longer one whose extra bytes are zero. Fields
 * named ``out_`` are results, and are ignored on entry.
 *
 * An ioctl acts on the calling process alone, whoever opened the descriptor.
 * Only MARKPOOL_IOC_CREATE and mmap() need to share a descriptor; it may be
 * closed afterwards, and the other ioctls work on any. The exception is a
 * descriptor from MARKPOOL_IOC_ATTACH, whose ioctls act on its target.
 *
 * An errno means the same for every ioctl, and for mmap():
 *
 * - ``ENOTTY``: the command is unknown.
 * - ``E2BIG``: the structure has a tail that is unknown and not zero.
 * - ``EOPNOTSUPP``: a flag is unknown, or a reserved field is not zero.
 * - ``EINVAL``: a value is wrong.
 * - ``EOVERFLOW``: a range wraps around.
 * - ``EFAULT``: a pointer is bad, or part of the pool is no longer mapped as
 *   the call needs it.
 * - ``ENOENT``: there is no pool at the address, or no such profile or object.
 * - ``ESRCH``: the process has no such thread, or the target has gone.
 * - ``EEXIST``: the object's index is taken.
 * - ``ENXIO``: an earlier step has not been taken.
 * - ``EBUSY``: the step was taken already, or the pool is still writable.
 * - ``EPERM``: the pool is another process's, or a seal forbids the change.
 * - ``EDQUOT``: RLIMIT_MEMLOCK is too low. ``out_memlock_needed`` is set.
 * - ``EAGAIN``: mlockall() with MCL_FUTURE has used up RLIMIT_MEMLOCK.
 * - ``ENOSPC``: the user has as many objects of the kind as are allowed.
 * - ``ENOMEM``: memory is short, or the request exceeds the machine's.
 * - ``EINTR``: the process is being killed.
 */

#define MARKPOOL_DEVICE "/dev/markpool"
#define MARKPOOL_SYSFS "/sys/kernel/markpool"

/* Changes only if a program built for the old interface would misbehave. */
#define MARKPOOL_ABI_VERSION 1

/* Numbers from 0x10 are the profiler's, and from 0x20 the monitor's. */
#define MARKPOOL_IOC_TYPE 0xBD

/* The longest name of a pool, with its final zero. */
#define MARKPOOL_NAME_MAX 32

/**
 * struct markpool_create - ioctl(MARKPOOL_IOC_CREATE)
 * @size: sizeof(struct markpool_create).
 * @flags: Must be 0.
 * @bytes: The size of the pool: whole pages, at least one.
 * @header_bytes: How much of its start no seal touches: whole pages, or 0.
 * @name: What sysfs calls it. Must hold a zero byte.
 * @out_memlock_needed: With EDQUOT, the lowest RLIMIT_MEMLOCK, in bytes, that
 *	admits this pool beside all that the user's processes have pinned now.
 *
 * Gives the descriptor its one pool, and charges the user for it. Next map all
 * of it, once: MAP_PRIVATE, at offset 0. The module locks that mapping, as
 * mlock2() with MLOCK_ONFAULT would. The pool lasts until its creator has
 * unmapped the whole of it.
 */
struct markpool_create {
	__u32 size;
	__u32 flags;
	__aligned_u64 bytes;
	__aligned_u64 header_bytes;
	char name[MARKPOOL_NAME_MAX];
	__aligned_u64 out_memlock_needed;
};

#define MARKPOOL_IOC_CREATE _IO(MARKPOOL_IOC_TYPE, 0x00)

/**
 * struct markpool_commit - ioctl(MARKPOOL_IOC_COMMIT)
 * @size: sizeof(struct markpool_commit).
 * @flags: Must be 0.
 * @address: Any address in the pool, all of which must be mapped writable.
 *
 * Faults in and pins every page of the pool, or none. A child made by fork()
 * has a copy that is not pinned, until it calls MARKPOOL_IOC_SEAL_PROCESS.
 */
struct markpool_commit {
	__u32 size;
	__u32 flags;
	__aligned_u64 address;
};

#define MARKPOOL_IOC_COMMIT _IO(MARKPOOL_IOC_TYPE, 0x01)

/**
 * enum markpool_seal_flag - What a pool's seal forbids, for good
 * @MARKPOOL_SEAL_ALLOC: Allocations are complete.
 * @MARKPOOL_SEAL_WRITE: All but the header is read-only, and mprotect() cannot
 *	make it writable. Call mprotect() first, or the seal fails with EBUSY.
 *	Implies @MARKPOOL_SEAL_ALLOC.
 */
enum markpool_seal_flag {
	MARKPOOL_SEAL_ALLOC = 1 << 0,
	MARKPOOL_SEAL_WRITE = 1 << 1,
};

/**
 * struct markpool_seal - ioctl(MARKPOOL_IOC_SEAL)
 * @size: sizeof(struct markpool_seal).
 * @seals: One or more of &enum markpool_seal_flag.
 * @address: Any address in a committed pool.
 * @trim_offset: Where in the pool its unused pages start, past the header.
 * @trim_bytes: Their length, or 0. They go back to the system and are no
 *	longer charged; touching them is SIGBUS.
 *
 * Seals that are in force, and pages that are trimmed already, are no error.
 * A child inherits the seals that were in force at fork(), and may seal its
 * own copy; neither process affects the other. What its process seal has
 * pinned of that copy stays pinned, though trimmed, until the next such seal.
 *
 * Only the mapping's lock keeps MADV_DONTNEED from zeroing a pool, sealed or
 * not. munlock() ends that, a child lacks it, and MADV_DONTNEED_LOCKED ignores
 * it. Pages that are discarded so can fault again.
 */
struct markpool_seal {
	__u32 size;
	__u32 seals;
	__aligned_u64 address;
	__aligned_u64 trim_offset;
	__aligned_u64 trim_bytes;
};

#define MARKPOOL_IOC_SEAL _IO(MARKPOOL_IOC_TYPE, 0x02)

/**
 * enum markpool_state - What MARKPOOL_IOC_INFO found
 * @MARKPOOL_STATE_PROCESS_SEALED: The process is sealed.
 * @MARKPOOL_STATE_COMMITTED: The pool is committed, and is the caller's own.
 * @MARKPOOL_STATE_INHERITED: The pool is a copy that came through fork().
 */
enum markpool_state {
	MARKPOOL_STATE_PROCESS_SEALED = 1 << 0,
	MARKPOOL_STATE_COMMITTED = 1 << 1,
	MARKPOOL_STATE_INHERITED = 1 << 2,
};

/**
 * struct markpool_info - ioctl(MARKPOOL_IOC_INFO)
 * @size: sizeof(struct markpool_info).
 * @flags: Must be 0.
 * @address: Any address in a pool, or 0 to leave the ``out_pool`` fields 0.
 * @out_version: The module's MARKPOOL_ABI_VERSION.
 * @out_state: Bits of &enum markpool_state.
 * @out_process_id: The name of the process's directory in sysfs, or 0 if it
 *	has none: its first pool, process seal or profile makes one.
 * @out_pinned_bytes: All that the module has pinned for the process.
 * @out_pool_address: Where the pool starts.
 * @out_pool_bytes: Its size as created.
 * @out_pool_pinned_bytes: How much of it the commit still holds.
 * @out_pool_id: The name of its directory in ``pools/``.
 * @out_pool_seals: Bits of &enum markpool_seal_flag.
 * @out_reserved: 0.
 *
 * Changes nothing, and works on a fresh descriptor. An inherited pool has no
 * id and no pinned bytes, and shows its seals only once it is write-sealed.
 */
struct markpool_info {
	__u32 size;
	__u32 flags;
	__aligned_u64 address;
	__u32 out_version;
	__u32 out_state;
	__aligned_u64 out_process_id;
	__aligned_u64 out_pinned_bytes;
	__aligned_u64 out_pool_address;
	__aligned_u64 out_pool_bytes;
	__aligned_u64 out_pool_pinned_bytes;
	__aligned_u64 out_pool_id;
	__u32 out_pool_seals;
	__u32 out_reserved;
};

#define MARKPOOL_IOC_INFO _IO(MARKPOOL_IOC_TYPE, 0x03)

/**
 * enum markpool_gap_reason - Why the process seal does not hold a range
 * @MARKPOOL_GAP_NO_ACCESS: It is PROT_NONE, or a guard page in a stack.
 * @MARKPOOL_GAP_SHARED: It is a shared mapping.
 * @MARKPOOL_GAP_SPECIAL: It is the kernel's or a device's, such as ``[vvar]``.
 * @MARKPOOL_GAP_STACK: It is the deep, untouched part of a thread's stack.
 * @MARKPOOL_GAP_REFUSED: The kernel would not pin it: it lies past the end of
 *	its file, say, or was unmapped meanwhile.
 * @MARKPOOL_GAP_EXCLUDED: The caller asked for it to be left out.
 */
enum markpool_gap_reason {
	MARKPOOL_GAP_NO_ACCESS = 1,
	MARKPOOL_GAP_SHARED = 2,
	MARKPOOL_GAP_SPECIAL = 3,
	MARKPOOL_GAP_STACK = 4,
	MARKPOOL_GAP_REFUSED = 5,
	MARKPOOL_GAP_EXCLUDED = 6,
};

/**
 * struct markpool_extent - A range of addresses
 * @address: Its start: a multiple of the page size.
 * @bytes: Its length: whole pages, at least one.
 */
struct markpool_extent {
	__aligned_u64 address;
	__aligned_u64 bytes;
};

/**
 * struct markpool_gap - A range that can still fault after the process seal
 * @address: Its start.
 * @bytes: Its length. It lies within one mapping.
 * @reason: An &enum markpool_gap_reason.
 * @reserved: 0.
 */
struct markpool_gap {
	__aligned_u64 address;
	__aligned_u64 bytes;
	__u32 reason;
	__u32 reserved;
};

/**
 * enum markpool_seal_process_flag - How MARKPOOL_IOC_SEAL_PROCESS works
 * @MARKPOOL_SEAL_PROCESS_DRY_RUN: Grow the main stack and give the results to
 *	expect, but pin, charge and seal nothing.
 * @MARKPOOL_SEAL_PROCESS_LOCK_SHARED: Lock each shared mapping that no excluded
 *	range touches, as mlock2() does with MLOCK_ONFAULT. They stay gaps. All that
 *	the process then has locked must fit in the caller's RLIMIT_MEMLOCK.
 */
enum markpool_seal_process_flag {
	MARKPOOL_SEAL_PROCESS_DRY_RUN = 1 << 0,
	MARKPOOL_SEAL_PROCESS_LOCK_SHARED = 1 << 1,
};

/**
 * struct markpool_seal_process - ioctl(MARKPOOL_IOC_SEAL_PROCESS)
 * @size: sizeof(struct markpool_seal_process).
 * @flags: Bits of &enum markpool_seal_process_flag.
 * @main_stack_bytes: Grow the main stack to this size first, or as far as
 *	RLIMIT_STACK allows. All of it is pinned.
 * @thread_stack_bytes: How much to pin below the stack pointer of each other
 *	thread. What lies above it, or is resident already, is pinned too.
 * @gaps: The address of an array of &struct markpool_gap, filled in by address.
 * @max_gaps: Its length, which may be 0.
 * @out_nr_gaps: How many gaps there are; this can exceed @max_gaps.
 * @out_pinned_bytes: What the seal pins, not counting committed pools.
 * @out_stack_bytes: The size of all the stacks, the main one included.
 * @out_stack_pinned_bytes: How much of that is pinned.
 * @out_nr_stacks: How many stacks there are.
 * @out_reserved: 0.
 * @out_memlock_needed: On success and with EDQUOT, the lowest RLIMIT_MEMLOCK,
 *	in bytes, that admits the seal beside all else that the user has pinned.
 * @excluded: The address of an array of &struct markpool_extent, sorted and
 *	apart. What they cover is neither brought in nor pinned, unless it is a
 *	committed pool.
 * @nr_excluded: Its length, from 0 to 65536.
 * @reserved: 0.
 * @out_pool_bytes: What the process's committed pools hold besides.
 * @stacks: The address of an array of &struct markpool_extent, sorted and apart:
 *	the stacks of threads, for those that have no PROT_NONE mapping right below.
 * @nr_stacks: Its length, from 0 to 65536.
 * @reserved2: 0.
 *
 * Makes every private mapping resident, the process's own, and pinned: code,
 * data and stacks. Any thread may call it. The pins last until exit or exec. A
 * further call replaces them with those of the mappings as they are then; if
 * it fails, the earlier ones stay. While it runs both sets are held, which can
 * come to twice the limit.
 *
 * It does not lock what it pins. A page faults again if the program discards it, as
 * malloc_trim() does. So can one that reclaim has aged, on a machine with swap
 * whose CPU does not set the accessed bit itself; mlockall() prevents that.
 *
 * On a descriptor from MARKPOOL_IOC_ATTACH it seals the target, charges the
 * caller, and ignores @main_stack_bytes. If the target has not used the module
 * itself, the pins last as long as that descriptor instead.
 */
struct markpool_seal_process {
	__u32 size;
	__u32 flags;
	__aligned_u64 main_stack_bytes;
	__aligned_u64 thread_stack_bytes;
	__aligned_u64 gaps;
	__u32 max_gaps;
	__u32 out_nr_gaps;
	__aligned_u64 out_pinned_bytes;
	__aligned_u64 out_stack_bytes;
	__aligned_u64 out_stack_pinned_bytes;
	__u32 out_nr_stacks;
	__u32 out_reserved;
	__aligned_u64 out_memlock_needed;
	__aligned_u64 excluded;
	__u32 nr_excluded;
	__u32 reserved;
	__aligned_u64 out_pool_bytes;
	__aligned_u64 stacks;
	__u32 nr_stacks;
	__u32 reserved2;
};

#define MARKPOOL_IOC_SEAL_PROCESS _IO(MARKPOOL_IOC_TYPE, 0x04)

#endif /* _UAPI_LINUX_MARKPOOL_H */
