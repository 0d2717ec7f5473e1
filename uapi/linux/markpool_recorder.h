/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The part of the markpool ABI that records what real-time threads spend time on. */
#ifndef _UAPI_LINUX_MARKPOOL_RECORDER_H
#define _UAPI_LINUX_MARKPOOL_RECORDER_H

#include <linux/markpool.h>
#include <linux/types.h>

/* It belongs to a monitor that writes to this ring. */
#define MARKPOOL_TASK_MEMBER 0x1
#define MARKPOOL_TASK_KERNEL 0x2
#define MARKPOOL_TASK_IDLE 0x4
/* The ring's owner may not know who it is, so it has no id and no name. */
#define MARKPOOL_TASK_HIDDEN 0x8

/* The priority of SCHED_DEADLINE, and of the kernel's own stopper. */
#define MARKPOOL_TOP_PRIORITY 100

/**
 * struct markpool_task - A task, as it was at some moment
 * @tid: Its id, as the PID namespace of the ring's owner counts.
 * @policy: Its scheduling policy.
 * @priority: The real-time priority at which it runs, perhaps inherited; or 0.
 * @flags: Any of the MARKPOOL_TASK_* flags.
 * @name: Its name, which ends with a NUL.
 */
struct markpool_task {
	__u32 tid;
	__u8 policy;
	__u8 priority;
	__u16 flags;
	char name[16];
};

/**
 * enum markpool_entry_kind - What an entry of a ring says
 * @MARKPOOL_ENTRY_STACK: It continues the entry before it with some frames.
 * @MARKPOOL_ENTRY_SWITCH: A CPU went from one task to another. If the two are the
 *	same, the scheduler kept that task there although a thread was waiting.
 * @MARKPOOL_ENTRY_SLEEP: A thread is about to sleep. Its switch follows.
 * @MARKPOOL_ENTRY_WAKE: A thread is being woken. This may come before its sleep.
 * @MARKPOOL_ENTRY_MOVE: A thread that waits for a CPU now waits for another.
 * @MARKPOOL_ENTRY_INTERRUPT: A CPU has finished with an interrupt.
 * @MARKPOOL_ENTRY_FAULTS: A thread has finished with some page faults.
 * @MARKPOOL_ENTRY_SAMPLE: A thread was running, at the stack that follows.
 * @MARKPOOL_ENTRY_END: A thread is no longer real-time code, or has exited.
 * @MARKPOOL_ENTRY_USER: The first kind that the module does not write.
 */
enum markpool_entry_kind {
	MARKPOOL_ENTRY_STACK,
	MARKPOOL_ENTRY_SWITCH,
	MARKPOOL_ENTRY_SLEEP,
	MARKPOOL_ENTRY_WAKE,
	MARKPOOL_ENTRY_MOVE,
	MARKPOOL_ENTRY_INTERRUPT,
	MARKPOOL_ENTRY_FAULTS,
	MARKPOOL_ENTRY_SAMPLE,
	MARKPOOL_ENTRY_END,
	MARKPOOL_ENTRY_USER,
};

/* Flags of a sleep or a sample. The thread is real-time code, outside any scope. */
#define MARKPOOL_ENTRY_REALTIME 0x01
/* It is doing the checker's work. */
#define MARKPOOL_ENTRY_BYPASS 0x02
/* It waits for a lock that inherits priority, if in a sample then by spinning. */
#define MARKPOOL_ENTRY_INHERITS 0x04
/* No signal can wake it. */
#define MARKPOOL_ENTRY_UNINTERRUPTIBLE 0x08
/* It does not sleep of its own accord, but has been stopped. */
#define MARKPOOL_ENTRY_STOPPED 0x10
/* The sample was taken as it lost its CPU, and not at random. */
#define MARKPOOL_ENTRY_PREEMPTED 0x20
/* The sample was taken as it released a lock, and so gave up a priority. */
#define MARKPOOL_ENTRY_RELEASES 0x40

/* Flags of a wake or an end. A signal, or another thread's exit(), kills it. */
#define MARKPOOL_ENTRY_KILLED 0x01
/* The waker is only the task that was interrupted. */
#define MARKPOOL_ENTRY_BY_INTERRUPT 0x02
/* The thread's check has yet to begin. */
#define MARKPOOL_ENTRY_EARLY 0x04

/**
 * struct markpool_activity - What a thread of a monitored process is doing
 * @task: The thread.
 * @own_tid: Its id, as it knows it.
 * @source: The &markpool_monitor.source of its monitor.
 * @process: Its process's &markpool_process_slot.number.
 * @site: A hash of its stack. A sleep may leave out a stack that the thread's last
 *	sleep had too.
 * @holder: The thread that holds the lock that it waits for, or 0.
 * @call: The system call that it is in, or 0xffff.
 * @signal: In a reprieve, its process's count of signals; else 0.
 */
struct markpool_activity {
	struct markpool_task task;
	__u32 own_tid;
	__u32 source;
	__u32 process;
	__u32 site;
	__u32 holder;
	__u16 call;
	__u16 signal;
};

/**
 * struct markpool_wake - A thread that is to have a CPU
 * @tid: The thread.
 * @cpu: The CPU that it waits for.
 * @due_ns: When the timer that wakes it was due, or 0 if no timer does.
 * @waker: Who wakes it. If that is a member, its stack may follow.
 */
struct markpool_wake {
	__u32 tid;
	__u32 cpu;
	__aligned_u64 due_ns;
	struct markpool_task waker;
};

/**
 * struct markpool_spell - Time that the kernel took on a CPU
 * @tid: The thread that it was taken from, or 0 if that is not being recorded.
 * @count: How many page faults or interrupts this stands for.
 * @start_ns: When the first began.
 * @ns: How long they took together.
 * @name: What an interrupt is called. It ends with a NUL.
 */
struct markpool_spell {
	__u32 tid;
	__u32 count;
	__aligned_u64 start_ns;
	__aligned_u64 ns;
	char name[24];
};

#define MARKPOOL_ENTRY_FRAMES 5

/**
 * struct markpool_frames - Part of a stack
 * @source: The &markpool_monitor.source of the monitor whose objects these name.
 * @count: How many of @frames are used.
 * @frames: As in a call tree, but innermost first.
 */
struct markpool_frames {
	__u32 source;
	__u32 count;
	__aligned_u64 frames[MARKPOOL_ENTRY_FRAMES];
};

/**
 * struct markpool_entry - One entry of a ring
 * @sequence: Its position plus one, cut to 32 bits. It is stored last, and after
 *	the entries that continue this one.
 * @kind: An &enum markpool_entry_kind.
 * @flags: Any of the MARKPOOL_ENTRY_* flags.
 * @cpu: Where it was written.
 * @ns: When, on CLOCK_MONOTONIC.
 * @tasks: For a switch: the task that stops, and the one that starts.
 * @activity: For a sleep, a sample or an end.
 * @wake: For a wake or a move.
 * @spell: For an interrupt, or page faults.
 * @stack: For a stack.
 */
struct markpool_entry {
	__u32 sequence;
	__u8 kind;
	__u8 flags;
	__u16 cpu;
	__aligned_u64 ns;
	union {
		struct markpool_task tasks[2];
		struct markpool_activity activity;
		struct markpool_wake wake;
		struct markpool_spell spell;
		struct markpool_frames stack;
	};
};

/**
 * struct markpool_ring - The latest entries, from all CPUs
 * @head: How many positions have been handed to writers.
 * @reserved: 0.
 * @entries: A power of two of them. Position N is at N modulo that.
 *
 * No writer ever waits: it overwrites the oldest entry. A reader copies an entry
 * once its sequence is right, and then reads @head again. If that has moved on by
 * more than the ring holds, the copy is void and the entries up to there are lost.
 */
struct markpool_ring {
	__aligned_u64 head;
	__aligned_u64 reserved[7];
	struct markpool_entry entries[];
};

#define MARKPOOL_RING_MIN_ENTRIES (1U << 6)
#define MARKPOOL_RING_MAX_ENTRIES (1U << 20)

#define MARKPOOL_RING_BYTES(entries)    \
	(sizeof(struct markpool_ring) + \
	 (entries) * sizeof(struct markpool_entry))

/**
 * struct markpool_recorder - ioctl(MARKPOOL_IOC_RECORDER)
 * @size: sizeof(struct markpool_recorder).
 * @flags: Must be 0.
 * @entries: How many the ring is to hold: a power of two, from
 *	%MARKPOOL_RING_MIN_ENTRIES to %MARKPOOL_RING_MAX_ENTRIES.
 * @reserved: Must be 0.
 *
 * Returns a new descriptor, which closes on exec. Map its &struct markpool_ring:
 * shared, read-only and whole. Then give the descriptor to any number of monitors.
 * The recorder lasts until the descriptor, the mapping and those have all gone.
 *
 * A task has an id and a name in the ring only if it is a member, a thread of the
 * kernel's, or one of the caller's user in the caller's PID namespace; or if the
 * caller has CAP_PERFMON. Only members have stacks.
 *
 * Fails with ENOSPC if the user or the machine has too many recorders, or as
 * MARKPOOL_IOC_PROFILE_START does; and with EOPNOTSUPP if the kernel lacks a
 * tracepoint.
 */
struct markpool_recorder {
	__u32 size;
	__u32 flags;
	__u32 entries;
	__u32 reserved;
};

#define MARKPOOL_IOC_RECORDER _IO(MARKPOOL_IOC_TYPE, 0x22)

#endif /* _UAPI_LINUX_MARKPOOL_RECORDER_H */
