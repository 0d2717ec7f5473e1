/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The profiler's part of the markpool ABI: its binary formats and its ioctls.
 * Documentation/ABI/profile-format.rst describes the formats for a reader.
 */
#ifndef _UAPI_LINUX_MARKPOOL_PROFILE_H
#define _UAPI_LINUX_MARKPOOL_PROFILE_H

#include <linux/markpool.h>
#include <linux/types.h>

/**
 * struct markpool_node - One node of a call tree
 * @frame: An enum markpool_kind in the top 8 bits, and its value below.
 * @parent: The index of the parent, which is less than the node's own.
 * @count: The events whose path ends here.
 *
 * A tree is an array of nodes that only grows, so any prefix is a tree. An
 * event's path from the root is, with the optional parts in brackets::
 *
 *   THREAD TEXT... [PHASE] [MAPPING TEXT... | TAG] [CUT] frames... [KERNEL]
 *
 * The frames, each CODE or ADDRESS, run from the outermost call inwards.
 */
struct markpool_node {
	__aligned_u64 frame;
	__u32 parent;
	__u32 count;
};

/**
 * enum markpool_kind - What a node stands for
 * @MARKPOOL_KIND_HOLE: Nothing: its writer has not finished, or was killed.
 * @MARKPOOL_KIND_ROOT: Node 0. The value is %MARKPOOL_TREE_VERSION, and the
 *	count is of the events dropped because the tree was full.
 * @MARKPOOL_KIND_THREAD: See MARKPOOL_THREAD(). Its name follows.
 * @MARKPOOL_KIND_TEXT: Up to 7 bytes of a name, the first in the lowest bits.
 * @MARKPOOL_KIND_PHASE: The thread's enum markpool_phase.
 * @MARKPOOL_KIND_MAPPING: What a fault touched: an enum markpool_mapping, with
 *	MARKPOOL_MAPPING_* flags. For a file, its name follows.
 * @MARKPOOL_KIND_TAG: A value of the writer's own. A profile has none.
 * @MARKPOOL_KIND_CUT: The stack went on, but could not be followed.
 * @MARKPOOL_KIND_CODE: See MARKPOOL_CODE().
 * @MARKPOOL_KIND_ADDRESS: An address in code that belongs to no known object.
 * @MARKPOOL_KIND_KERNEL: The thread was in the kernel, on the stack's behalf.
 * @MARKPOOL_KIND_SYSCALL: The number of the system call that the thread was in,
 *	or %MARKPOOL_NO_SYSCALL. For a sleep it has MARKPOOL_WAIT_* flags too.
 * @MARKPOOL_KIND_CALL: It called a function of libc's, whose name follows.
 * @MARKPOOL_NOTE_CARRY: The parent's count has wrapped this many times. This
 *	kind and those after it are notes: leaves whose value says more about
 *	the events that their parent counts.
 * @MARKPOOL_NOTE_FIRST: When the first came: CLOCK_MONOTONIC, in microseconds.
 * @MARKPOOL_NOTE_BYTES: The sum of their sizes.
 * @MARKPOOL_NOTE_TOUCHED: The address that the first fault touched.
 * @MARKPOOL_NOTE_EXTENT: The length of its mapping.
 * @MARKPOOL_NOTE_TOTAL: How long they waited in all, in nanoseconds.
 * @MARKPOOL_NOTE_LONGEST: The longest of those waits.
 * @MARKPOOL_NOTE_OTHER: A node of another tree, which only the writer knows.
 * @MARKPOOL_NOTE_LAST: When the last began, as %MARKPOOL_NOTE_FIRST counts.
 * @MARKPOOL_NOTE_TURNS: How many did not follow a wait at the same place.
 *
 * A frame's address lies within the instruction meant: a return address has
 * already been moved back by one, and an interrupted one has not.
 */
enum markpool_kind {
	MARKPOOL_KIND_HOLE,
	MARKPOOL_KIND_ROOT,
	MARKPOOL_KIND_THREAD,
	MARKPOOL_KIND_TEXT,
	MARKPOOL_KIND_PHASE,
	MARKPOOL_KIND_MAPPING,
	MARKPOOL_KIND_TAG,
	MARKPOOL_KIND_CUT,
	MARKPOOL_KIND_CODE,
	MARKPOOL_KIND_ADDRESS,
	MARKPOOL_KIND_KERNEL,
	MARKPOOL_KIND_SYSCALL,
	MARKPOOL_KIND_CALL,
	MARKPOOL_NOTE_CARRY = 0x80,
	MARKPOOL_NOTE_FIRST,
	MARKPOOL_NOTE_BYTES,
	MARKPOOL_NOTE_TOUCHED,
	MARKPOOL_NOTE_EXTENT,
	MARKPOOL_NOTE_TOTAL,
	MARKPOOL_NOTE_LONGEST,
	MARKPOOL_NOTE_OTHER,
	MARKPOOL_NOTE_LAST,
	MARKPOOL_NOTE_TURNS,
};

#define MARKPOOL_NO_SYSCALL 0xffffffffU
/* It waited for a lock that inherits priority; no signal could have woken it. */
#define MARKPOOL_WAIT_INHERITS (1ULL << 32)
#define MARKPOOL_WAIT_UNINTERRUPTIBLE (1ULL << 33)

#define MARKPOOL_TREE_VERSION 1
#define MARKPOOL_TEXT_BYTES 7

#define MARKPOOL_FRAME_VALUE(frame) ((frame) & ((1ULL << 56) - 1))
#define MARKPOOL_FRAME_KIND(frame) ((unsigned int)((frame) >> 56))
#define MARKPOOL_FRAME(kind, value) \
	((__u64)(kind) << 56 | MARKPOOL_FRAME_VALUE((__u64)(value)))

/* An object's index in the object list, and an address as its ELF file has. */
#define MARKPOOL_CODE(object, vaddr) \
	MARKPOOL_FRAME(MARKPOOL_KIND_CODE, (__u64)(object) << 40 | (vaddr))
#define MARKPOOL_CODE_OBJECT(frame) ((__u16)((frame) >> 40))
#define MARKPOOL_CODE_VADDR(frame) ((frame) & ((1ULL << 40) - 1))

/* The id is what gettid() returns; the priority is the real-time one, or 0. */
#define MARKPOOL_THREAD(tid, policy, priority)                      \
	MARKPOOL_FRAME(MARKPOOL_KIND_THREAD,                        \
		       (__u32)(tid) | (__u64)(__u8)(policy) << 32 | \
			       (__u64)(__u8)(priority) << 40)
#define MARKPOOL_THREAD_TID(frame) ((__u32)(frame))
#define MARKPOOL_THREAD_POLICY(frame) ((__u8)((frame) >> 32))
#define MARKPOOL_THREAD_PRIORITY(frame) ((__u8)((frame) >> 40))

/**
 * enum markpool_phase - How a thread's events are judged
 * @MARKPOOL_PHASE_NONE: For a process, nothing is recorded. For a thread, the
 *	process's phase applies.
 * @MARKPOOL_PHASE_WARMUP: Recorded, but not yet late.
 * @MARKPOOL_PHASE_LATE: Late. Where the thread blocks is recorded too.
 * @MARKPOOL_PHASE_SHUTDOWN: Recorded, but no longer late. Set for the process,
 *	it overrides every thread's own phase.
 * @MARKPOOL_PHASE_UNCHECKED: Recorded, in a thread that is never blamed.
 * @MARKPOOL_PHASE_IGNORED: Not recorded: the checker's own work.
 * @MARKPOOL_PHASE_FIRST_CALL: A monitor's: a fault that a scope's first call may
 *	take.
 */
enum markpool_phase {
	MARKPOOL_PHASE_NONE,
	MARKPOOL_PHASE_WARMUP,
	MARKPOOL_PHASE_LATE,
	MARKPOOL_PHASE_SHUTDOWN,
	MARKPOOL_PHASE_UNCHECKED,
	MARKPOOL_PHASE_IGNORED,
	MARKPOOL_PHASE_FIRST_CALL,
};

/**
 * enum markpool_mapping - What a fault touched
 * @MARKPOOL_MAPPING_UNKNOWN: A mapping that went before it could be named.
 * @MARKPOOL_MAPPING_ANONYMOUS: Memory from mmap(), with no file.
 * @MARKPOOL_MAPPING_STACK: The main stack, or that of the thread itself.
 * @MARKPOOL_MAPPING_BRK: The heap that brk() grows.
 * @MARKPOOL_MAPPING_FILE: A file, named without its directory.
 * @MARKPOOL_MAPPING_POPULATED: Pages that a system call brought in, as
 *	MAP_POPULATE, mlock() and mmap() after mlockall() do. The kernel counts
 *	these but announces none, so they have no stack and raise no trap. They
 *	are found when the thread next faults or blocks, or at the next
 *	%MARKPOOL_IOC_WATCH. If it has ended by then, they are thread 0's, in
 *	the process's phase.
 */
enum markpool_mapping {
	MARKPOOL_MAPPING_UNKNOWN,
	MARKPOOL_MAPPING_ANONYMOUS,
	MARKPOOL_MAPPING_STACK,
	MARKPOOL_MAPPING_BRK,
	MARKPOOL_MAPPING_FILE,
	MARKPOOL_MAPPING_POPULATED,
};

#define MARKPOOL_MAPPING_TYPE(frame) ((__u8)(frame))
#define MARKPOOL_MAPPING_WRITABLE 0x100
#define MARKPOOL_MAPPING_EXECUTABLE 0x200
#define MARKPOOL_MAPPING_SHARED 0x400
/* The fault had to wait, for I/O or for a lock, and was tried again. */
#define MARKPOOL_MAPPING_MAJOR 0x800

/**
 * struct markpool_object - One record of the object list
 * @size: Of the record with its path and padding: a multiple of 8.
 * @build_id_size: How much of @build_id is used; 0 if the object has none.
 * @vaddr: Where its code starts, as its ELF file has it.
 * @length: Of its code.
 * @bias: What the loader added to its addresses, when it was first loaded.
 * @build_id: The GNU build id.
 * @path: Absolute, or "[vdso]". Ends with a NUL.
 *
 * The list only grows, and a record's position in it is the object's index. It
 * ends with the data, or at a @size of 0.
 */
struct markpool_object {
	__u32 size;
	__u32 build_id_size;
	__aligned_u64 vaddr;
	__aligned_u64 length;
	__aligned_u64 bias;
	__u8 build_id[32];
	char path[];
};

/**
 * enum markpool_rule - How to find the canonical frame address (CFA)
 * @MARKPOOL_RULE_NONE: No table covers this code. Unless it is a linker's stub,
 *	follow the frame pointer.
 * @MARKPOOL_RULE_SP: The stack pointer plus the offset.
 * @MARKPOOL_RULE_FP: The frame pointer plus the offset.
 * @MARKPOOL_RULE_AUX: rbx plus the offset, as in the loader's trampoline.
 * @MARKPOOL_RULE_REALIGNED: The word at the frame pointer minus the offset.
 *	The caller's frame pointer is the word at the frame pointer.
 * @MARKPOOL_RULE_PLT: A 16-byte PLT entry, which has pushed a word once the
 *	offset is reached.
 * @MARKPOOL_RULE_SIGNAL: The stack pointer is at the kernel's signal frame.
 * @MARKPOOL_RULE_END: This is the outermost frame.
 * @MARKPOOL_RULE_CUT: The object's rule is none of these. If the offset is not
 *	0, MARKPOOL_RULE_SCRATCH() made it.
 * @MARKPOOL_RULE_DETOUR: A stub that stands in for a return address, and takes
 *	no stack. The word at the offset from the stub says how far from itself
 *	the true address is kept.
 */
enum markpool_rule {
	MARKPOOL_RULE_NONE,
	MARKPOOL_RULE_SP,
	MARKPOOL_RULE_FP,
	MARKPOOL_RULE_AUX,
	MARKPOOL_RULE_REALIGNED,
	MARKPOOL_RULE_PLT,
	MARKPOOL_RULE_SIGNAL,
	MARKPOOL_RULE_END,
	MARKPOOL_RULE_CUT,
	MARKPOOL_RULE_DETOUR,
};

/**
 * struct markpool_row - One row of an unwind table
 * @start: From the start of the object's code. It holds until the next row's.
 * @rule: An enum markpool_rule in the low 8 bits, and its offset above.
 * @fp: Where the caller's frame pointer is, in words from the CFA; 0 if it is
 *	still in its register.
 * @aux: The same for rbx on x86-64, and for the link register on arm64.
 */
struct markpool_row {
	__u32 start;
	__u32 rule;
	__s16 fp;
	__s16 aux;
};

#define MARKPOOL_RULE(rule, offset) ((__u32)(offset) << 8 | (rule))
#define MARKPOOL_RULE_OFFSET_MAX 0xffffff

/*
 * A prologue that probes or realigns the stack keeps the CFA at @offset, a
 * multiple of 8, from a scratch register. Index 0 is r11 on x86-64 and x12 on
 * arm64; index 1 is r10 and x9. Calls do not preserve these, so the rule cuts the
 * stack unless the frame was interrupted.
 */
#define MARKPOOL_RULE_SCRATCH(index, offset) \
	MARKPOOL_RULE(MARKPOOL_RULE_CUT, (offset) + (index) + 1)
#define MARKPOOL_NR_SCRATCH 2

#define MARKPOOL_PROFILE_MAGIC "MARKPROF"
#define MARKPOOL_PROFILE_VERSION 1

enum markpool_part {
	MARKPOOL_PART_OBJECTS,
	MARKPOOL_PART_CPU,
	MARKPOOL_PART_FAULTS,
	MARKPOOL_PART_BLOCKS,
	MARKPOOL_NR_PARTS,
};

/**
 * struct markpool_profile_header - The start of a profile file
 * @magic: %MARKPOOL_PROFILE_MAGIC, with no NUL.
 * @version: %MARKPOOL_PROFILE_VERSION.
 * @size: Of this header, which may grow.
 * @pid: The process, as it knew itself.
 * @hz: The rate asked for.
 * @cpu_ns: The CPU time that was sampled.
 * @comm: The process's name, with a NUL.
 * @part_bytes: The length of each enum markpool_part. They follow in order.
 */
struct markpool_profile_header {
	char magic[8];
	__u32 version;
	__u32 size;
	__u32 pid;
	__u32 hz;
	__aligned_u64 cpu_ns;
	char comm[16];
	__aligned_u64 part_bytes[MARKPOOL_NR_PARTS];
};

#define MARKPOOL_MAX_HZ 10000
#define MARKPOOL_MAX_DEPTH 512
#define MARKPOOL_MAX_OBJECTS 8192
#define MARKPOOL_MIN_NODES (1 << 6)
#define MARKPOOL_MAX_NODES (1 << 22)

/**
 * struct markpool_profile_start - Sample every thread, present and future
 * @size: sizeof(struct markpool_profile_start).
 * @hz: Samples a second of CPU time, from 1 to %MARKPOOL_MAX_HZ.
 * @nodes: The tree's capacity: 0 for the default, or a power of two from
 *	%MARKPOOL_MIN_NODES to %MARKPOOL_MAX_NODES. A restart keeps the tree.
 * @reserved: 0.
 *
 * A thread that is being created during the call can be missed.
 *
 * Fails with EBUSY if sampling is on, and with ENOSPC if the user's profiles
 * would hold more memory than they may.
 */
struct markpool_profile_start {
	__u32 size;
	__u32 hz;
	__u32 nodes;
	__u32 reserved;
};

#define MARKPOOL_IOC_PROFILE_START _IO(MARKPOOL_IOC_TYPE, 0x10)

/**
 * struct markpool_profile_stop - Stop sampling, and keep the samples
 * @size: sizeof(struct markpool_profile_stop).
 * @reserved: 0.
 *
 * Fails with ENOENT if sampling is off.
 */
struct markpool_profile_stop {
	__u32 size;
	__u32 reserved;
};

#define MARKPOOL_IOC_PROFILE_STOP _IO(MARKPOOL_IOC_TYPE, 0x11)

/**
 * struct markpool_profile_read - Copy the profile out, as a profile file
 * @size: sizeof(struct markpool_profile_read).
 * @reserved: 0.
 * @buffer: Where to put it.
 * @bytes: The room there. With too little, nothing is copied.
 * @out_bytes: The file's length.
 *
 * Fails with ENOENT if the process has no profile.
 */
struct markpool_profile_read {
	__u32 size;
	__u32 reserved;
	__aligned_u64 buffer;
	__aligned_u64 bytes;
	__aligned_u64 out_bytes;
};

#define MARKPOOL_IOC_PROFILE_READ _IO(MARKPOOL_IOC_TYPE, 0x12)

/**
 * struct markpool_object_add - Append to the object list
 * @size: sizeof(struct markpool_object_add).
 * @index: The index that the object is to have: the number added before it.
 * @nr_rows: The length of its table. With 0, frame pointers are followed.
 * @reserved: 0.
 * @object: Points to a struct markpool_object.
 * @rows: Points to its struct markpool_row array, sorted by start.
 *
 * The object is not used until it is placed. Fails with EEXIST if @index is
 * taken, and with ENOSPC past %MARKPOOL_MAX_OBJECTS or as a start does.
 */
struct markpool_object_add {
	__u32 size;
	__u32 index;
	__u32 nr_rows;
	__u32 reserved;
	__aligned_u64 object;
	__aligned_u64 rows;
};

#define MARKPOOL_IOC_OBJECT_ADD _IO(MARKPOOL_IOC_TYPE, 0x13)

/**
 * struct markpool_object_place - Say where an object's code is now
 * @size: sizeof(struct markpool_object_place).
 * @index: The object.
 * @start: The address of its code, or 0 if it has been unloaded.
 *
 * Fails with ENOENT if there is no such object.
 */
struct markpool_object_place {
	__u32 size;
	__u32 index;
	__aligned_u64 start;
};

#define MARKPOOL_IOC_OBJECT_PLACE _IO(MARKPOOL_IOC_TYPE, 0x14)

#define MARKPOOL_WATCH_TRAP 0x1
#define MARKPOOL_WATCH_FAULTS_ONLY 0x2
#define MARKPOOL_WATCH_REALTIME 0x4

/**
 * struct markpool_watch - Set the phase of the process, or of one thread
 * @size: sizeof(struct markpool_watch).
 * @flags: %MARKPOOL_WATCH_TRAP, with %MARKPOOL_PHASE_LATE alone. It lasts until
 *	the next call for the same @tid, or the process's shutdown.
 *	With %MARKPOOL_WATCH_FAULTS_ONLY the call does not start the watch on
 *	blocking, which costs at each context switch, unless sampling is on.
 * @tid: A thread of this process, or 0 for all that have no phase of their own.
 * @phase: An enum markpool_phase.
 *
 * The first call starts the watch on faults and blocking, which needs no
 * sampling. Fails with ESRCH if @tid is no thread of this process, and with
 * ENOSPC if some 4,000 threads are watched already or as a start does.
 *
 * The blocking of a thread that is being created during the first call can be
 * missed until the next.
 *
 * Under %MARKPOOL_WATCH_TRAP each fault raises SIGTRAP, with the code TRAP_PERF
 * and the address touched, before the faulting instruction runs again. Set for
 * the process, it reaches threads in any phase. If the first late fault is in a
 * thread that blocks or ignores SIGTRAP, the process is killed instead.
 *
 * %MARKPOOL_WATCH_REALTIME needs a @tid of 0 and %MARKPOOL_PHASE_LATE, and leaves
 * the process's phase as it was. Until the next call for the process, a thread
 * with no phase of its own is late whenever it has a real-time policy. A trap then
 * reaches only such a thread, with the code SI_KERNEL and no address.
 */
struct markpool_watch {
	__u32 size;
	__u32 flags;
	__u32 tid;
	__u32 phase;
};

#define MARKPOOL_IOC_WATCH _IO(MARKPOOL_IOC_TYPE, 0x15)

#endif /* _UAPI_LINUX_MARKPOOL_PROFILE_H */
