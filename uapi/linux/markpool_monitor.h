/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The part of the markpool ABI by which one process checks another. */
#ifndef _UAPI_LINUX_MARKPOOL_MONITOR_H
#define _UAPI_LINUX_MARKPOOL_MONITOR_H

#include <linux/markpool_profile.h>
#include <linux/markpool_recorder.h>
#include <linux/types.h>

/**
 * struct markpool_attach - ioctl(MARKPOOL_IOC_ATTACH)
 * @size: sizeof(struct markpool_attach).
 * @flags: Must be 0.
 * @pid: The target: a process, as the caller's PID namespace counts.
 * @mem_fd: Its ``/proc/PID/mem``, open for writing. To have opened that proves
 *	that the caller has a debugger's rights over this very address space.
 *
 * Returns a new descriptor, which closes on exec. On it,
 * MARKPOOL_IOC_SEAL_PROCESS and MARKPOOL_IOC_MONITOR act on the target, and
 * fail with ESRCH once that has ended or runs another program. Fails with EPERM
 * if @mem_fd is no such proof, with EBADF if it is not open, and with ESRCH if
 * there is no such process.
 *
 * The profiler's ioctls, but for MARKPOOL_IOC_WATCH, act on a profile of the target
 * that belongs to this descriptor, and has no name and no sysfs directory. It can
 * be read after the target's end. MARKPOOL_IOC_PROFILE_START fails with ESRCH then,
 * and with EPERM if whoever attached could no longer debug the target. Should that
 * come about later, no more samples are taken.
 */
struct markpool_attach {
	__u32 size;
	__u32 flags;
	__u32 pid;
	__s32 mem_fd;
};

#define MARKPOOL_IOC_ATTACH _IO(MARKPOOL_IOC_TYPE, 0x20)

/* Times are nanoseconds of CLOCK_MONOTONIC. This one does not come. */
#define MARKPOOL_NEVER (~0ULL)

#define MARKPOOL_PROCESS_SLOTS 1024
#define MARKPOOL_THREAD_SLOTS 4096

/**
 * enum markpool_event_kind - What a thread did
 * @MARKPOOL_EVENT_FAULT: It took a page fault.
 * @MARKPOOL_EVENT_BLOCK: It went to sleep.
 * @MARKPOOL_EVENT_SYSCALL: It made a system call.
 * @MARKPOOL_EVENT_USER: The first kind that the module does not record.
 */
enum markpool_event_kind {
	MARKPOOL_EVENT_FAULT,
	MARKPOOL_EVENT_BLOCK,
	MARKPOOL_EVENT_SYSCALL,
	MARKPOOL_EVENT_USER,
};

/**
 * enum markpool_context - What kind of code a thread was running
 * @MARKPOOL_CONTEXT_ORDINARY: Code that may wait, lock and make system calls.
 * @MARKPOOL_CONTEXT_REALTIME: Real-time code: see &markpool_thread_slot.realtime.
 * @MARKPOOL_CONTEXT_SCOPE: Real-time code in a scope, where every event counts.
 */
enum markpool_context {
	MARKPOOL_CONTEXT_ORDINARY,
	MARKPOOL_CONTEXT_REALTIME,
	MARKPOOL_CONTEXT_SCOPE,
};

/**
 * struct markpool_process_slot - When a process is checked
 * @sealed_ns: From when, which may lie ahead.
 * @pinned_ns: A thread's page faults are late only if its check began by then.
 * @reprieve_ns: Until when what it does may turn out to be shutdown.
 * @number: What its events are tagged with: see MARKPOOL_EVENT().
 * @signals: How many times it has been told to end.
 * @exiting: Nonzero once it has begun to exit.
 * @lost: Events in a reprieve that were not allowed, and found no room.
 * @lost_signal: What @signals was at the first of those.
 * @first_faults: How many minor faults a scope's first call on a thread may take.
 * @early_scopes: Nonzero if scopes are checked before the seal too.
 */
struct markpool_process_slot {
	__aligned_u64 sealed_ns;
	__aligned_u64 pinned_ns;
	__aligned_u64 reprieve_ns;
	__u32 number;
	__u32 signals;
	__u32 exiting;
	__u32 lost;
	__u32 lost_signal;
	__u16 first_faults;
	__u16 early_scopes;
};

/**
 * struct markpool_scope - A thread's calls of code that is marked as real-time
 * @depth: How many scopes it is in.
 * @allow_depth: How many MARK_ALLOW_SCOPE blocks. In one, all is allowed.
 * @site: Which scope its latest call was of.
 * @entered: When that began, by the CPU's counter, or 0 if it is not timed.
 * @calls: How many of its calls have been checked.
 * @longest: The longest of those, by the same counter.
 * @spare_faults: How many more minor faults this call may take.
 * @late: For each of the module's kinds, its late events in scopes.
 */
struct markpool_scope {
	__u32 depth;
	__u32 allow_depth;
	__aligned_u64 site;
	__aligned_u64 entered;
	__aligned_u64 calls;
	__aligned_u64 longest;
	__u32 spare_faults;
	__u32 late[MARKPOOL_EVENT_USER];
};

/**
 * struct markpool_thread_slot - When a thread is checked, and its counts
 * @due_ns: From when, or MARKPOOL_NEVER while it is not selected.
 * @tid: What gettid() returns to it, or 0 if several threads share the slot.
 * @process: The index of its process's slot.
 * @listed: Nonzero if its events are to carry its id.
 * @ending: Nonzero once its work is done.
 * @warm_up: A bit for each kind of event, not allowed, that it had in warm-up.
 * @faults_seen: Its page faults that raised an event, in any phase or none.
 * @faults_total: All that the kernel had counted for it when its process ended.
 * @faults_unchecked: Those that came after the seal, while it was not selected.
 * @realtime: Nonzero if it is real-time code whenever it is checked: it has a
 *	real-time policy or has asked for one, or it was selected by name.
 * @reserved: 0.
 * @scope: Its scopes.
 */
struct markpool_thread_slot {
	__aligned_u64 due_ns;
	__u32 tid;
	__u16 process;
	__u8 listed;
	__u8 ending;
	__u32 warm_up;
	__u32 faults_seen;
	__u32 faults_total;
	__u32 faults_unchecked;
	__u32 realtime;
	__u32 reserved;
	struct markpool_scope scope;
};

#define MARKPOOL_SCOPE_SITES 8192
#define MARKPOOL_DURATION_TABLES 16
#define MARKPOOL_DURATIONS 496

/* In memory that the monitor's owner shares with the processes. */
struct markpool_slots {
	struct markpool_process_slot processes[MARKPOOL_PROCESS_SLOTS];
	struct markpool_thread_slot threads[MARKPOOL_THREAD_SLOTS];
	/* A set of the scopes that each thread has entered. */
	__u64 sites[MARKPOOL_SCOPE_SITES];
	/* Histograms of how long calls took, which are to be added up. */
	__u64 durations[MARKPOOL_DURATION_TABLES][MARKPOOL_DURATIONS];
};

/**
 * struct markpool_local - What each thread keeps in thread-local storage
 * @slot: The index of its slot, or 0 to use that of its &struct markpool_view.
 * @bypass: While nonzero it does the checker's work, which is not recorded.
 */
struct markpool_local {
	__u32 slot;
	__u32 bypass;
};

/*
 * The value of an event's TAG: its kind, its process's number, whether it was
 * allowed, and in a reprieve the process's count of signals, else 0. Add
 * MARKPOOL_EVENT_IN() of its enum markpool_context.
 */
#define MARKPOOL_EVENT(kind, number, allowed, signal)     \
	((__u32)(number) | (__u64)(__u16)(signal) << 32 | \
	 (__u64)(kind) << 48 | (__u64) !!(allowed) << 55)
#define MARKPOOL_EVENT_IN(context) ((__u64)(context) << 53)
#define MARKPOOL_EVENT_NUMBER(tag) ((__u32)(tag))
#define MARKPOOL_EVENT_SIGNAL(tag) ((__u16)((tag) >> 32))
#define MARKPOOL_EVENT_KIND(tag) ((unsigned int)((tag) >> 48) & 0x1f)
#define MARKPOOL_EVENT_CONTEXT(tag) ((unsigned int)((tag) >> 53) & 3)
#define MARKPOOL_EVENT_ALLOWED(tag) ((tag) >> 55 & 1)

/* In the kinds of a range: it counts for a stack's innermost frame alone. */
#define MARKPOOL_RANGE_INNERMOST 0x80000000U

/**
 * struct markpool_range - Code whose events are allowed
 * @frame: Its start, as MARKPOOL_CODE() gives it.
 * @length: Its length.
 * @kinds: A bit for each kind of event, and perhaps MARKPOOL_RANGE_INNERMOST.
 */
struct markpool_range {
	__aligned_u64 frame;
	__u32 length;
	__u32 kinds;
};

/**
 * struct markpool_view - What each process keeps in its private memory
 * @codemap: The address of its objects and their unwind tables, or 0.
 * @ranges: The address of its &struct markpool_range array, sorted and apart.
 * @nr_ranges: That array's length.
 * @shared_slot: The slot of those of its threads that have none of their own.
 *
 * A child of fork() has a copy at the same address, so the module can follow it
 * from its first instruction, and needs no word of the libraries that it loads.
 */
struct markpool_view {
	__aligned_u64 codemap;
	__aligned_u64 ranges;
	__aligned_u64 nr_ranges;
	__aligned_u64 shared_slot;
};

/* Select only threads that have a real-time policy. */
#define MARKPOOL_SELECT_REALTIME 0x1

/* A signal that comes within this part of a reprieve's length begins no other. */
#define MARKPOOL_SIGNALS_PER_REPRIEVE 16

/**
 * struct markpool_selection_rule - Which threads of a running process to check
 * @flags: 0 or %MARKPOOL_SELECT_REALTIME.
 * @nr_listed: How many checks are to have events that carry their thread's id.
 * @grace_ns: From when a thread is first selected until it is checked. Those that
 *	are selected at the start have no grace.
 * @shutdown_ns: The length of the reprieve that SIGINT or SIGTERM begins.
 * @names: Globs, as the kernel's glob_match() takes them, each with its NUL. If
 *	there are any, a thread's name must match one. The last two bytes are 0.
 */
struct markpool_selection_rule {
	__u32 flags;
	__u32 nr_listed;
	__aligned_u64 grace_ns;
	__aligned_u64 shutdown_ns;
	char names[1032];
};

#define MARKPOOL_RANGES 4096

/**
 * struct markpool_selection - What an owner keeps in the place of a view
 * @rule: It is read once, at the start.
 * @nr_ranges: How many of @ranges are in use. Store it after them.
 * @ranges: The code whose events are allowed, sorted and apart.
 */
struct markpool_selection {
	struct markpool_selection_rule rule;
	__aligned_u64 nr_ranges;
	struct markpool_range ranges[MARKPOOL_RANGES];
};

/* The thread slot of all that a rule does not select. Checks have those after it. */
#define MARKPOOL_UNCHECKED_SLOT 1

/* The thread has had an event; the check is over; the thread ended of itself. */
#define MARKPOOL_CHECK_RAN 0x1
#define MARKPOOL_CHECK_ENDED 0x2
#define MARKPOOL_CHECK_FINISHED 0x4

/**
 * struct markpool_check - A spell for which a rule has selected a thread
 * @start_ns: When it began. Read this first: it tells a slot's checks apart.
 * @end_ns: When it ended, if it has.
 * @thread: The MARKPOOL_THREAD() that the thread last had in it.
 * @name: Its name then.
 * @flags: Any of the MARKPOOL_CHECK_* flags.
 * @reserved: 0.
 *
 * A check has the thread slot of the same index. Once it has ended, the owner
 * frees that by storing 0 in its &markpool_thread_slot.tid.
 */
struct markpool_check {
	__aligned_u64 start_ns;
	__aligned_u64 end_ns;
	__aligned_u64 thread;
	char name[16];
	__u32 flags;
	__u32 reserved;
};

/**
 * enum markpool_monitor_tree - The call trees of a monitor
 * @MARKPOOL_TREE_LATE: Late faults that are not allowed.
 * @MARKPOOL_TREE_EXCUSED: Other faults, and system calls that are allowed: apart,
 *	so that they cannot crowd the rest out.
 * @MARKPOOL_TREE_BLOCKS: Where checked threads slept, but for the next tree's.
 * @MARKPOOL_TREE_WAITS: Where real-time code slept, if that is not allowed.
 * @MARKPOOL_TREE_SYSCALLS: Its system calls that are not allowed.
 * @MARKPOOL_NR_TREES: How many there are.
 *
 * An event's path has the stack first, so that threads share those nodes::
 *
 *   [CUT] frames... [KERNEL] THREAD TEXT... PHASE TAG [DETAIL]
 *
 * The detail is a fault's MAPPING and TEXT, a SYSCALL, or a CALL and TEXT.
 */
enum markpool_monitor_tree {
	MARKPOOL_TREE_LATE,
	MARKPOOL_TREE_EXCUSED,
	MARKPOOL_TREE_BLOCKS,
	MARKPOOL_TREE_WAITS,
	MARKPOOL_TREE_SYSCALLS,
	MARKPOOL_NR_TREES,
};

#define MARKPOOL_EXECS 256

/**
 * struct markpool_exec - A monitored process has run another program
 * @pid: The process, as the PID namespace of the monitor's owner counts.
 * @path: What it gave to exec, cut to fit. Ends with a NUL.
 */
struct markpool_exec {
	__u32 pid;
	char path[252];
};

/**
 * struct markpool_findings - The start of what a monitor has recorded
 * @tree_offsets: Where each tree is from here: its capacity and its number of
 *	nodes, as two ``__u32``, and then the nodes.
 * @untracked: Threads that were not followed, as there were too many.
 * @checks_offset: Where a &struct markpool_check for each thread slot is from
 *	here. Like the next two, it is 0 without %MARKPOOL_MONITOR_RUNNING.
 * @nr_children: Processes that the target has made, which were not followed.
 * @revoked_ns: When the owner was found unable to debug the target, or 0.
 * @nr_execs: How many execs there have been. It is stored after the entry.
 * @execs: The latest of those: number N is at N modulo %MARKPOOL_EXECS.
 */
struct markpool_findings {
	__u32 tree_offsets[MARKPOOL_NR_TREES];
	__u32 untracked;
	__u32 checks_offset;
	__u32 nr_children;
	__aligned_u64 revoked_ns;
	__aligned_u64 nr_execs;
	struct markpool_exec execs[MARKPOOL_EXECS];
};

/* A late fault that is not allowed ends its process. */
#define MARKPOOL_MONITOR_ABORT 0x1
/* Record the system calls of real-time code: outside scopes, and inside them. */
#define MARKPOOL_MONITOR_SYSCALLS 0x2
#define MARKPOOL_MONITOR_SCOPE_SYSCALLS 0x4
/* Add either of those to the descriptor's monitor, and ignore the other fields. */
#define MARKPOOL_MONITOR_ADD 0x100
/* Tell a recorder what real-time code spends its time on. */
#define MARKPOOL_MONITOR_RECORD 0x8
/* The target is running, and knows nothing of the monitor. */
#define MARKPOOL_MONITOR_RUNNING 0x10

/**
 * struct markpool_monitor - ioctl(MARKPOOL_IOC_MONITOR)
 * @size: sizeof(struct markpool_monitor).
 * @flags: Any of the MARKPOOL_MONITOR_* flags.
 * @slots: The address of a &struct markpool_slots in a shared mapping of the
 *	caller's: a multiple of the page size.
 * @view: The address of the target's &struct markpool_view. With
 *	%MARKPOOL_MONITOR_RUNNING, that of a &struct markpool_selection, as @slots.
 * @local_offset: From a thread pointer to that thread's &struct markpool_local.
 * @out_bytes: The length of the findings.
 * @recorder_fd: With %MARKPOOL_MONITOR_RECORD, what MARKPOOL_IOC_RECORDER returned.
 * @source: Any number, by which that recorder's entries name this monitor.
 *
 * Records the page faults and the sleeps of the target, which must have one
 * thread, and of all the threads and processes that descend from it, each until
 * it runs another program. The slots say when each is checked. Next map the
 * &struct markpool_findings from the descriptor: shared, read-only and whole.
 * Recording ends when the descriptor and that mapping have gone.
 *
 * With %MARKPOOL_MONITOR_RUNNING the target may have any number of threads, and
 * the processes that it makes are only counted. The module gives out the thread
 * slots, all for process slot 0, and unwinds by the tables that
 * MARKPOOL_IOC_OBJECT_ADD has given this descriptor. The call fails with EPERM if
 * whoever attached could no longer debug the target. Should that come about later,
 * nothing more is recorded, for good.
 *
 * While any monitor records system calls, those of every task on the machine take
 * a slower path.
 *
 * %MARKPOOL_MONITOR_ABORT sends SIGABRT to the thread before it runs on, or
 * SIGKILL if it blocks or ignores that.
 *
 * While a thread's &struct markpool_local cannot be read, it keeps a slot that has
 * its id, and else uses the shared one. While the view cannot be read either, it
 * keeps the slot that it or its parent last used: at first, slot 0.
 *
 * Fails with EBUSY if the descriptor or the target has a monitor, or the target
 * has several threads; with EINVAL if @slots is not the start of a page in a shared
 * mapping, a rule is malformed, or @recorder_fd is no recorder; with EBADF if that is
 * not open; and with ENOSPC as MARKPOOL_IOC_PROFILE_START does.
 * %MARKPOOL_MONITOR_ADD fails with ENOENT if the descriptor has no monitor.
 */
struct markpool_monitor {
	__u32 size;
	__u32 flags;
	__aligned_u64 slots;
	__aligned_u64 view;
	__s64 local_offset;
	__aligned_u64 out_bytes;
	__s32 recorder_fd;
	__u32 source;
};

#define MARKPOOL_IOC_MONITOR _IO(MARKPOOL_IOC_TYPE, 0x21)

#endif /* _UAPI_LINUX_MARKPOOL_MONITOR_H */
