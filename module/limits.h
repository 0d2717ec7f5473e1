/* SPDX-License-Identifier: GPL-2.0-only */
/* Every bound on what a user can make the module hold or do. */
#ifndef MARKPOOL_LIMITS_H
#define MARKPOOL_LIMITS_H

/* The size field of an ioctl: its unknown tail has to be read. */
#define MARKPOOL_IOCTL_SIZE_MAX 4096

/* Pools of one user, counting those that live on only as a child's copy. */
#define MARKPOOL_USER_POOLS_MAX 16384

/* Kernel memory in one user's profiles, live and dead: trees and tables. */
#define MARKPOOL_USER_PROFILE_BYTES_MAX \
	min(1UL << 30, totalram_pages() / 8 * PAGE_SIZE)

/* Of those, the profiles of processes that have ended. The oldest goes. */
#define MARKPOOL_USER_DEAD_PROFILES_MAX 256
#define MARKPOOL_USER_DEAD_BYTES_MAX (MARKPOOL_USER_PROFILE_BYTES_MAX / 4)

/* The capacity of each call tree. A caller may choose the first. */
#define MARKPOOL_CPU_NODES (256U << 10)
#define MARKPOOL_FAULT_NODES (32U << 10)
#define MARKPOOL_BLOCK_NODES (8U << 10)

/* The frames kept at a system call, or at a sleep, which holds up a run queue. */
#define MARKPOOL_BLOCK_DEPTH 64

/* Threads of one process that have a phase, and a count of silent faults. */
#define MARKPOOL_THREADS_MAX 4096

/* Tasks that one monitor follows at once. */
#define MARKPOOL_MEMBERS_MAX 8192

/* Recorders of one user. The machine has room for one for each bit of a long. */
#define MARKPOOL_USER_RECORDERS_MAX 48

/* An interrupt or a real-time task that takes this long is always recorded. */
#define MARKPOOL_LONG_INTERRUPT_NS (20 * NSEC_PER_USEC)
#define MARKPOOL_LONG_RUN_NS (50 * NSEC_PER_USEC)

/* How long all members are recorded for a thread that has stalled. */
#define MARKPOOL_STALL_FOLLOWED_NS (10 * NSEC_PER_SEC)

/* A recorder's samples on one CPU are at least this far apart. */
#define MARKPOOL_SAMPLE_GAP_NS (100 * NSEC_PER_USEC)

/* Signals of one monitor that can be on their way at once. */
#define MARKPOOL_ABORTS_AT_ONCE 32

/* Ranges that one process seal can be told to leave out, or to take for stacks. */
#define MARKPOOL_EXTENTS_MAX 65536

/*
 * What a seal does between two chances to reschedule, and for the process's own
 * mmap() and munmap() to take its mmap_lock.
 */
#define MARKPOOL_PAGES_PER_LOCK 4
#define MARKPOOL_VMAS_PER_LOCK 64
#define MARKPOOL_THREADS_PER_LOCK 64

/*
 * However deep the stacks, sampling takes at most one part in this many of a
 * thread's time. The rest is capped, as a virtual CPU can stop in mid-sample.
 */
#define MARKPOOL_SAMPLE_SHARE 4
#define MARKPOOL_SAMPLE_REST_MAX_NS (20 * NSEC_PER_MSEC)

#endif /* MARKPOOL_LIMITS_H */
