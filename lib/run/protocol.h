/* SPDX-License-Identifier: MIT */
/*
 * What markctl and libmark-run share. The two are built together, so none of
 * this is a stable interface.
 *
 * A run has one board, with the plan and a queue of requests. Each program that
 * is checked has a record, which its forked children share with it. Both are
 * files in memory, so a process needs only open(), mmap() and futex() to take
 * part, whatever its namespaces, its credentials and its seccomp filter. The
 * program can scribble on both, so markctl takes no index or length on trust.
 */
#ifndef MARK_RUN_PROTOCOL_H
#define MARK_RUN_PROTOCOL_H

#include <common/event.h>
#include <common/ring.h>
#include <limits.h>
#include <mark/config.h>
#include <mark/seal.h>
#include <pthread.h>

#define RUN_LIBRARY "libmark-run.so"

/* Paths to the board, with colons between. A record's is that and ".IMAGE". */
#define RUN_ENV_BOARD "MARK_RUN"
#define RUN_DIRECTORY_PREFIX "markctl-"

/* Lists have one pattern a line. */
#define RUN_PATTERNS_BYTES 1024
#define RUN_PATTERNS_MAX 64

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

/*
 * With a deadline, all processes share a ring. Its path is the board's and this.
 * The module's ring is as large, which lets markctl starve for some seconds.
 */
#define RUN_RING_SUFFIX ".ring"
#define RUN_RING_ENTRIES (1U << 16)

/* The kinds of entry that the preload writes, beside some of the module's. */
enum run_entry_kind {
	RUN_ENTRY_ENTER = MARKPOOL_ENTRY_USER, /* a scope, with an activity */
	RUN_ENTRY_LEAVE,
	RUN_ENTRY_OFF_CPU, /* time off the CPU since the entry's start */
	/*
	 * With the module: a wait is being called. Its activity's site is the hash of
	 * the caller's stack, and in place of a call it has the depth of that.
	 */
	RUN_ENTRY_PASS,
};

/* On a sleep, the call may return at once. On the wake that follows, it did. */
#define RUN_ENTRY_NO_SLEEP 0x80

#define RUN_NO_CPU UINT16_MAX

/* What the preload gives as a sleep's call is one of these, after the kernel's. */
#define RUN_FIRST_WAIT 1024

enum run_wait {
	RUN_NO_WAIT,
#define WAIT(name) RUN_WAIT_##name,
#include "run/waits.def"
#undef WAIT
	NR_RUN_WAITS
};

extern const char *const run_wait_names[NR_RUN_WAITS];

enum when_kind {
	WHEN_CALLED, /* at the program's own mark_seal() */
	WHEN_MAIN,
	WHEN_MANUAL,
	WHEN_REALTIME,
	WHEN_TIME,
};

/* The options, as far as a process needs them. */
struct run_plan {
	enum when_kind when;
	uint64_t when_ns; /* the time, or the grace */
	uint64_t shutdown_ns;
	enum mark_late late; /* 0 leaves the program's own seal its policy */
	uint32_t forbidden; /* a bit for each kind that fails the run */
	uint32_t forbidden_in_scope; /* the same, inside a scope */
	uint32_t first_faults; /* see struct markpool_process_slot */
	uint32_t hz;
	bool within; /* threads are checked only if an option selects them */
	bool trace; /* whether ptrace stands in for the module */
	bool timed; /* whether there is a deadline, and so a ring */
	bool pin;
	bool holders;
	bool module;
	bool any_allowed;
	char heap[32];
	char threads[RUN_PATTERNS_BYTES];
};

enum run_request_kind {
	RUN_HELLO, /* a program has started */
	RUN_OBJECT, /* it has loaded the file at @text */
	RUN_DIVERT, /* it needs a thunk for a function of --within, named in @text */
	RUN_TRACE, /* some thread of its needs tracing */
	RUN_MAIN, /* its constructors are done; @text is a doubt, or empty */
	RUN_SEALED, /* it has called mark_seal() */
	RUN_REVIEW, /* markctl is to look at the process now */
	RUN_JUDGE, /* is the event at @node to be spared the late policy? */
	RUN_REFUSE, /* the check is not whole, for the reason in @text */
	RUN_DOUBT, /* allocations can escape, for the reason in @text */
	RUN_REMARK, /* @text is for the summary */
	RUN_EXEC, /* @pid is about to run @text */
	RUN_EXEC_FAILED,
	RUN_SPAWNED, /* @pid already runs @text, and may have said hello */
	RUN_ORDER, /* from `markctl seal`: seal @pid */
};

/* What a program's starter can see that will keep the preload out of it. */
enum run_obstacle {
	OBSTACLE_NONE,
	OBSTACLE_ENVIRONMENT,
	OBSTACLE_PRIVILEGE,
	OBSTACLE_UNREADABLE,
	NR_OBSTACLES
};

/* A jump takes the place of a function's first instructions, which are moved. */
#define RUN_JUMP_BYTES 5
#define RUN_MOVED_BYTES 218

/* A request, and in the same place its answer. Fields marked < are answers. */
struct run_message {
	uint32_t kind;
	uint32_t image; /* 0 from a program that is not checked; < at hello */
	uint32_t process; /* the index of the sender's slot */
	int32_t pid; /* as the sender's namespace counts */
	int32_t result; /* < 0, or a negative errno, with the cause in @text */
	uint64_t now_ns; /* < by markctl's clock */
	union {
		struct {
			uint64_t board; /* where it has mapped the board */
			uint64_t view;
			int64_t local_offset;
			char name[64]; /* the last part of argv[0] */
			bool sandboxed; /* < */
			/* < with -EAGAIN: let this process trace you, and ask again */
			int32_t tracer;
		} hello;
		struct {
			uint64_t code_end;
			uint64_t start; /* the address of its code */
			uint32_t build_id_size;
			uint8_t build_id[32];
			bool followed; /* whether its allocator is watched */
			uint32_t id; /* < what its frames are to carry */
			uint32_t nr_ranges; /* < of the record */
			uint64_t own_allocators[2]; /* < functions to probe */
			uint32_t nr_within; /* < its functions of --within */
		} object;
		struct {
			uint32_t object;
			uint32_t number; /* among its functions of --within */
			uint64_t bias;
			uint64_t moved_to;
			uint64_t jump; /* < its place, as the file counts */
			uint64_t names; /* < a bit for each --within */
			uint8_t replaced[RUN_JUMP_BYTES]; /* < */
			uint8_t moved[RUN_MOVED_BYTES]; /* < */
		} divert;
		struct {
			struct mark_seal_stats held;
			bool relaxed; /* whether --late took its policy's place */
		} sealed;
		uint32_t node;
		uint32_t obstacle;
	};
	char text[PATH_MAX];
};

/* The low bits of a request's state. A count of its uses lies above them. */
enum run_request_step {
	REQUEST_FREE,
	REQUEST_WRITING,
	REQUEST_ASKED,
	REQUEST_ANSWERED,
	REQUEST_STEPS
};

#define RUN_REQUESTS 32

struct run_board {
	pthread_mutex_t alive; /* robust; markctl holds it while it listens */
	_Atomic uint32_t bell; /* a futex, which counts reasons to look */
	struct run_plan plan;
	_Atomic uint32_t states[RUN_REQUESTS]; /* futexes */
	struct run_message requests[RUN_REQUESTS];
};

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

/* Whether the options check only some of a sealed process's threads. */
static inline bool run_is_selective(const struct run_plan *plan)
{
	return *plan->threads || plan->when == WHEN_REALTIME || plan->within;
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

/* Whether the plan forbids @event, which may yet be allowed or excused. */
static inline bool run_forbids(const struct run_plan *plan,
			       const struct markpool_event *event)
{
	return (event->context == MARKPOOL_CONTEXT_SCOPE ?
			plan->forbidden_in_scope :
			plan->forbidden) &
	       1U << event->kind;
}

/*
 * The time in the slots. It is CLOCK_MONOTONIC_COARSE, which is never ahead of
 * the module's clock, and which no machine needs a system call to read.
 */
uint64_t run_now_ns(void);

/* A program can replace libc's clock, or have a time namespace. */
extern struct run_clock {
	typeof(clock_gettime) *read;
	_Atomic int64_t offset_ns; /* to the time outside any namespace */
} run_clock;

/* A bit for each line of @patterns that @name matches. */
uint64_t run_name_matches(const char *patterns, const char *name);

/* Where exec would find @file; along PATH too, if @search. Needs no malloc. */
void run_locate(const char *file, bool search, char path[PATH_MAX]);

/* Wakes markctl, and does not wait for it. */
void run_ring(struct run_board *board);

/*
 * A place in the queue. A request that is written there needs none of the stack,
 * of which a signal handler or a real-time thread may have little. These calls
 * keep errno, and are safe in a signal handler.
 */
struct run_ticket {
	struct run_message *message;
	_Atomic uint32_t *state;
	uint32_t base;
};

/* Waits for a place, and clears its message. False if markctl has gone. */
bool run_ticket_take(struct run_board *board, struct run_ticket *ticket);

/* Waits for the answer. If this fails, take another ticket and write again. */
bool run_ticket_send(struct run_board *board, const struct run_ticket *ticket);

/* Frees the place. Returns false if what was read there cannot be trusted. */
bool run_ticket_return(const struct run_ticket *ticket);

/* Takes those three steps for a copy of @message, which the answer replaces. */
bool run_ask(struct run_board *board, struct run_message *message);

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

#endif /* MARK_RUN_PROTOCOL_H */
