/* SPDX-License-Identifier: MIT */
/* A program's record: the slots of its processes and threads, and its call trees. */
#ifndef MARK_RUN_RECORD_H
#define MARK_RUN_RECORD_H

#include "run/plan.h"

/* Threads beyond this many are counted together, by name. */
#define RUN_LISTED_THREADS 256

/* The kinds of event that the preload records, after the module's. */
enum run_kind {
	RUN_ALLOC = MARKPOOL_EVENT_USER,
	RUN_FREE,
	RUN_REFUSED,
	/* The times of the next two are in the unit of markpool_ticks(). */
	RUN_LOCK, /* a lock that was taken */
	RUN_WAIT, /* in a scope, a call of libc's that sleeps */
	RUN_CALL, /* in a scope, one that enters the kernel */
	RUN_POPULATED, /* its bytes are a number of page faults */
	RUN_FOUND_FULL,
	RUN_FORKED,
	RUN_HOLDING,
	RUN_LOCKER, /* where a lock was taken that may turn out to be shared */
	RUN_CALLED, /* a thread, and as its bytes its calls of scopes */
	RUN_CHECKED, /* a thread, and as its bytes for how many nanoseconds */
	RUN_CUT_SHORT, /* a thread that had findings, and never left warm-up */
	RUN_FINISHED, /* a real-time thread that ended, or exited, before shutdown */
	NR_RUN_KINDS
};

/* What only the module or a tracer can see. */
#define RUN_TRACED_KINDS \
	(1U << MARKPOOL_EVENT_BLOCK | 1U << MARKPOOL_EVENT_SYSCALL)

#define RUN_SIGNAL_TIMES 16

/* A signal begins a shutdown only if whoever it was for ends in time. */
struct run_signal {
	uint64_t time_ns;
	uint32_t target; /* a process's number, or RUN_EVERYONE */
};

#define RUN_EVERYONE UINT32_MAX

enum run_process_state {
	PROCESS_FREE,
	PROCESS_CLAIMED,
	PROCESS_LIVE,
};

/* What a process has beside its struct markpool_process_slot. */
struct run_process {
	_Atomic uint32_t state;
	int32_t pid; /* as its own namespace counts; 0 if it cannot tell */
	uint32_t shared_slot; /* for its threads that have none of their own */
	uint64_t started_ns;
	uint64_t exit_ns; /* when it began to exit, or 0 */
	/* When its MARK_SEAL_REALTIME chose the threads to check, or 0. */
	_Atomic uint64_t narrowed_ns;
	struct run_signal signals[RUN_SIGNAL_TIMES]; /* by its count of them */
	_Atomic uint32_t unsent; /* a bit for each kind of request withheld */
	_Atomic uint64_t unchecked[3]; /* allocations, frees, faults */
	_Atomic uint64_t patterns; /* of --thread, that a checked thread met */
	_Atomic uint64_t longest_call; /* of its threads that have ended */
	/* In RUN_RANK_EPOCHs: new with each real-time thread, and 0 before any. */
	uint32_t lock_epoch;
	uint64_t last_start_ns; /* when those threads' last grace ends */
	uint64_t sysfs_id;
	uint64_t pinned_bytes; /* by its own pools and seal */
	uint64_t usage[3]; /* the pool's struct mark_usage */
	_Atomic uint64_t full_count;
	uint64_t full_request_bytes;
	uint64_t full_free_bytes;
	uint64_t full_largest_bytes;
	bool making_pool; /* if it ends meanwhile, it could not have a pool */
	bool bounded;
	bool scoped; /* it has entered a MARK_NO_ALLOC_SCOPE */
	bool reuses; /* its own seal lets it allocate within the pool */
	bool crowded; /* a thread found no slot */
	bool cut_short; /* a thread never left a warm-up that had findings */
	bool missed; /* a thread made heap calls before it was seen to qualify */
	bool scopes_missed; /* a thread with no slot of its own entered a scope */
	bool scopes_uncounted; /* a sandbox kept their faults from being counted */
	bool locks_missed; /* a lock found no entry */
	bool locks_forgotten; /* a lock lost its entry to another */
	bool holders_missed; /* a holder that found no room may have mattered */
	bool locks_shared; /* real-time code took a lock shared by processes */
	char name[16];
};

/* Reasons for a thread's heap calls to leave the fast path. */
#define ATTENTION_SELECTED 0x1
#define ATTENTION_ALWAYS 0x2

/* A thread's scheduling, in one word so that markctl can change it safely. */
#define RUN_SCHED(policy, priority) ((uint8_t)(policy) | (priority) << 8)
#define RUN_SCHED_POLICY(word) ((uint8_t)(word))
#define RUN_SCHED_PRIORITY(word) ((uint8_t)((word) >> 8))
#define RUN_SCHED_REALTIME 0x10000 /* asked for or given, and not given up */
#define RUN_SCHED_RESET 0x20000 /* its children do not inherit that */
#define RUN_SCHED_ASKED(priority) \
	((priority) << 18) /* even if it was refused */
#define RUN_SCHED_ASKED_PRIORITY(word) ((word) >> 18 & 0x7f)
#define RUN_SCHED_CHANGE 0x2000000 /* one step of a count of changes */

/* A thread's rank at a lock: its roles, its priority, and its process's epoch. */
#define ROLE_HOLDS 1 /* it can hold up a thread of higher priority */
#define ROLE_WAITS 2 /* it is real-time code, which must not be held up */
#define RUN_RANK(priority) ((priority) << 2)
#define RUN_RANK_PRIORITY(rank) ((rank) >> 2 & 0x7f)
#define RUN_RANK_EPOCH 0x200

#define RUN_LOCK_HOLDERS 5

/* A lock that does not inherit priority. sharing.h explains it. */
struct run_lock {
	uint64_t key;
	/* By roles, the rank of a thread that has nothing to add. */
	uint32_t quiet[(ROLE_HOLDS | ROLE_WAITS) + 1];
	_Atomic uint64_t waiter;
	const char *waiter_name; /* the function that @waiter called */
	uint32_t number; /* of its process */
	uint32_t lost_epoch; /* of the last holder that found no room, or 0 */
	struct run_holder {
		_Atomic uint64_t taker;
		_Atomic uint64_t held_ns; /* when that took the lock */
	} holders[RUN_LOCK_HOLDERS];
};

enum run_tracing {
	TRACING_NONE,
	TRACING_ON,
	TRACING_REFUSED,
};

/* What a thread has beside its struct markpool_thread_slot. */
struct run_thread {
	_Atomic uint32_t attention;
	_Atomic uint32_t owner; /* its process's index plus one, or 0 if free */
	uint64_t calls[2]; /* allocations and frees on the fast path */
	_Atomic uint32_t sched;
	_Atomic uint32_t version; /* changes with its name and its scheduling */
	uint32_t rank; /* without the epoch */
	uint32_t ranked; /* the epoch in which it first had ROLE_WAITS */
	uint64_t selected_ns; /* when it last became selected */
	uint64_t patterns; /* of --thread, that it met while it was */
	_Atomic uint64_t realtime_ns; /* when its grace began, or 0 */
	_Atomic uint32_t faults_base; /* its silent faults before the check */
	_Atomic bool counting; /* whether @faults_base has been taken */
	bool checked; /* whether a check of it has ever ended */
	bool has_scopes; /* whether it has ever entered one */
	_Atomic uint8_t tracing;
	uint8_t roles; /* those of @rank, which saves a mutex an instruction */
	bool foreign; /* whether only markctl can notice its end */
	char name[16];
	uint32_t checked_sched; /* the last that it had while it was selected */
	char checked_name[16]; /* likewise */
} __attribute__((aligned(32)));

enum run_tree {
	RUN_TREE_LATE,
	RUN_TREE_EXCUSED, /* apart, so that they cannot crowd out the late */
	RUN_TREE_NOTES, /* checked threads, a full pool, a fork */
	RUN_TREE_LOCKERS, /* counted only where it is the other end of a finding */
	RUN_TREE_HELD, /* live blocks; present with --holders alone */
	NR_RUN_TREES
};

#define RUN_LATE_NODES (1 << 15)
#define RUN_LOCKER_NODES (1 << 13)
#define RUN_LOCKS 4096
#define RUN_RANGES MARKPOOL_RANGES
#define RUN_RECALL_BYTES (1033 << 10)
#define RUN_FIRST_THREAD 2

/* What markctl has answered to RUN_JUDGE. */
enum run_ruling {
	RULING_NONE,
	RULING_SPARED,
	RULING_LATE,
};

#define RUN_STUBS 2048
#define RUN_STUB_BYTES 8

/* How --within has gone. within.c says what stubs are. */
struct run_within {
	_Atomic uint64_t called; /* a bit for each --within that was checked */
	bool missed; /* whether some call could not be */
	bool resumed; /* whether one returned after it was taken to have ended */
	uint64_t stubs; /* the frame of the first stub */
	_Atomic uint64_t
		functions[RUN_STUBS]; /* the frame of each stub's function */
};

/* The first process has slot 0, and its first thread RUN_FIRST_THREAD. */
struct run_record {
	struct markpool_slots slots;
	struct run_process processes[MARKPOOL_PROCESS_SLOTS];
	struct run_thread threads[MARKPOOL_THREAD_SLOTS];
	_Atomic uint32_t nr_numbers; /* that processes have been given */
	_Atomic uint32_t nr_births; /* of those, how many have become live */
	_Atomic uint32_t nr_epochs;
	_Atomic uint32_t nr_listed; /* threads whose events carry their id */
	_Atomic uint32_t threads_end; /* no slot from here on has been used */
	struct markpool_range ranges[RUN_RANGES];
	struct run_within within;
	_Atomic uint8_t rulings[RUN_LATE_NODES];
	/* The rest is the preload's own. It is here so as to take no page fault. */
	_Atomic uint32_t nr_contexts;
	_Alignas(64) struct run_lock locks[RUN_LOCKS];
	uint64_t recall[RUN_RECALL_BYTES / sizeof(uint64_t)];
	_Alignas(8) char trees[];
};

/* The nodes of each tree: powers of two. */
static inline uint32_t run_tree_capacity(enum run_tree tree)
{
	static const uint32_t nodes[NR_RUN_TREES] = {
		[RUN_TREE_LATE] = RUN_LATE_NODES,
		[RUN_TREE_EXCUSED] = 1 << 13,
		[RUN_TREE_NOTES] = 1 << 12,
		[RUN_TREE_LOCKERS] = RUN_LOCKER_NODES,
		[RUN_TREE_HELD] = 1 << 18,
	};

	return nodes[tree];
}

/* The bytes of a record that come before @tree. */
static inline size_t run_tree_offset(enum run_tree tree)
{
	size_t offset = offsetof(struct run_record, trees);

	for (enum run_tree before = 0; before < tree; before++)
		offset += MARKPOOL_TREE_BYTES(run_tree_capacity(before));
	return offset;
}

static inline enum run_tree run_nr_trees(const struct run_plan *plan)
{
	return plan->holders ? NR_RUN_TREES : RUN_TREE_HELD;
}

static inline struct markpool_tree *run_tree(struct run_record *record,
					     enum run_tree tree)
{
	return (struct markpool_tree *)((char *)record + run_tree_offset(tree));
}

/* Whether a thread of @process needs a real-time policy to be checked. */
static inline bool run_needs_realtime(const struct run_plan *plan,
				      const struct run_process *process)
{
	return plan->when == WHEN_REALTIME || process->narrowed_ns;
}

/* Whether the options or its own seal check only some threads of @process. */
static inline bool run_selects_in(const struct run_plan *plan,
				  const struct run_process *process)
{
	return run_is_selective(plan) || process->narrowed_ns;
}

/* The rest is in slots.c. Either side may call each of them at any time. */

/* A thread's RUN_SCHED word, for a policy as sched_getscheduler() gives it. */
uint32_t run_sched(int policy, int priority);

/* What a new process or thread starts with. */
struct run_heritage {
	struct markpool_process_slot process;
	struct run_signal signal;
	uint64_t realtime_ns; /* 0 gives the thread a grace of its own */
	uint64_t narrowed_ns;
	uint32_t sched;
	char name[16];
};

/* Claims slots for a process. Returns its index, or -1 if there is no room. */
int run_process_claim(struct run_record *record, const struct run_plan *plan,
		      const struct run_heritage *heritage, int32_t pid);

/* Claims a slot for a thread. Returns its index, or 0 if there is no room. */
uint32_t run_thread_claim(struct run_record *record,
			  const struct run_plan *plan, uint32_t process,
			  const struct run_heritage *heritage);

/* Adds its counts to its process's, and frees the slot. */
void run_thread_release(struct run_record *record, uint32_t index);

/*
 * Selects a thread or stops doing so, by its name and its scheduling, unless it
 * is @ending. If that ends a check of it, returns how long that was; else -1.
 */
int64_t run_thread_review(struct run_record *record,
			  const struct run_plan *plan, uint32_t index,
			  bool ending, uint64_t now);

/* Whether a thread that has ended had findings, but was never checked. */
bool run_thread_cut_short(const struct run_record *record,
			  const struct run_plan *plan, uint32_t index);

/* Whether markctl is to follow a thread's system calls, for want of the module. */
bool run_needs_tracing(const struct run_record *record,
		       const struct run_plan *plan, uint32_t index);

/* Begins a reprieve: the process may have been told to end. */
void run_process_signal(struct run_record *record, const struct run_plan *plan,
			uint32_t index, struct run_signal signal);

#endif /* MARK_RUN_RECORD_H */
