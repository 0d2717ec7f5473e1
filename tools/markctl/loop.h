/* SPDX-License-Identifier: MIT */
/*
 * The part of a run that is about time: its loops, how long their cycles took,
 * and what the longest were spent on. Texts and stacks are the run's.
 *
 * A cycle begins when its thread's timer was due, or else when the thread was
 * woken, and ends when it next sleeps at the loop's own wait. Each call of a scope
 * is a cycle too. An overrun is a cycle that took longer than its deadline.
 */
#ifndef MARKCTL_LOOP_H
#define MARKCTL_LOOP_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What a thread can spend time on, with its name in JSON and in saved runs. */
#define CAUSES(X)                   \
	X(COMPUTING, "computing")   \
	X(WOKEN_LATE, "woken-late") \
	X(PREEMPTED, "preempted")   \
	X(LOCK, "lock")             \
	X(BLOCKED, "blocked")       \
	X(FAULTS, "faults")         \
	X(INTERRUPTS, "interrupts") \
	X(THROTTLED, "throttled")   \
	X(STOPPED, "stopped")       \
	X(OFF_CPU, "off-cpu")       \
	X(UNKNOWN, "unknown")

#define CAUSE_ENUM(id, name) CAUSE_##id,
enum cause {
	CAUSES(CAUSE_ENUM) NR_CAUSES
};

/* Ends in NULL, as mark_parse_word() wants. */
extern const char *const cause_names[NR_CAUSES + 1];

/* Any task of the machine. One that is all zeroes is none, or is not known. */
struct task {
	uint32_t tid;
	uint32_t
		priority; /* as it ran: 1 to 99 in real time, inherited or not */
	const char *name;
	const char *policy; /* "SCHED_FIFO" */
	bool own; /* it is one of the checked program's threads */
	bool kernel;
	bool idle; /* it stands for a CPU that had nothing to do */
	bool hidden; /* it is another user's, and has neither id nor name */
};

#define NO_CPU UINT32_MAX

/*
 * Time that @task spent on one thing. What the other members mean depends on that:
 *
 *   COMPUTING   @stack is where most of its samples fell, if it has any.
 *   WOKEN_LATE  It was due, and had yet to run. @other had its CPU meanwhile.
 *   PREEMPTED   @other took its CPU, while it was at @stack.
 *   LOCK        It waited at @stack for a lock that @other held, and that was
 *               released at @other_stack. @inherits is for a lock that inherits
 *               priority, and @in_kernel for one of the kernel's own.
 *   BLOCKED     It slept at @stack, in the call @what. If a thread woke it, that is
 *               @other, at @other_stack.
 *   FAULTS      It took @count page faults, the first at @stack.
 *   INTERRUPTS  Its CPU served @count interrupts that are called @what.
 *   THROTTLED   The scheduler let its CPU idle, or run a task of lower priority.
 *   STOPPED     A signal, a debugger or the freezer had stopped it.
 *   OFF_CPU     Without the module: it was preempted, or blocked out of libc's sight.
 *   UNKNOWN     The events were lost.
 */
struct span {
	uint64_t start_ns; /* since cycle.view_start_ns; 0 in a part */
	uint64_t ns;
	uint64_t count;
	enum cause cause;
	/* 0 for the loop's thread, 1 for a thread that it waited for, and so on. */
	uint32_t depth;
	uint32_t cpu; /* or NO_CPU */
	struct task task;
	struct task other;
	uint32_t stack;
	uint32_t other_stack;
	const char *what;
	bool inherits;
	bool in_kernel;
};

/* How many samples of a thread on a CPU fell at a stack. */
struct hot_spot {
	uint32_t stack;
	uint64_t count;
};

/* A cycle that was kept whole. */
struct cycle {
	uint64_t wall_ns; /* when it began, since the Epoch */
	uint64_t start_ns; /* the same, since the run began */
	uint64_t
		view_start_ns; /* a little before that: where its tracks begin */
	uint64_t latency_ns; /* until its thread first ran */
	uint64_t length_ns; /* that included */
	uint64_t periods; /* above 1 if later cycles may have merged with it */
	bool unfinished; /* its process ended, or was told to, before it did */

	/* It is the worst of this many overruns of one cause; 0 if it is no overrun. */
	uint64_t overruns;
	uint64_t first_wall_ns; /* when the first of those began... */
	uint64_t last_wall_ns; /* ...and the last */
	GArray *hot_spots; /* where they all computed, most samples first */

	/*
	 * Its spans added up by kind. Those of depth 0 add up to @length_ns, and
	 * come longest first. Each may be followed by parts of the next depth,
	 * which say in the same way what the thread that it waited for was doing.
	 */
	GArray *parts;
	uint32_t
		lead; /* the index of the part that made it so much longer than usual */
	GArray *timeline; /* of struct span: each thread's are in order of time */
	/*
	 * Of struct span: what each CPU ran, as far as that was recorded, from a
	 * little before the cycle to a little after. The cause is CAUSE_COMPUTING
	 * for a task, or CAUSE_INTERRUPTS, and such a span lies within a task's.
	 */
	GArray *cpus;
};

/* Durations from @ns up to @end_ns, of which there were @count. */
struct bucket {
	uint64_t ns;
	uint64_t end_ns;
	uint64_t count;
};

/* The worst is exact, and the others are within 1%. */
struct distribution {
	uint64_t median_ns;
	uint64_t p999_ns;
	uint64_t worst_ns;
	uint64_t total_ns;
	GArray *buckets; /* those that are not empty, in order */
};

struct loop {
	uint32_t pid;
	struct task
		task; /* its id is 0 for threads that are counted together */
	bool scope; /* its cycles are calls of a scope, and have no latency */
	bool by_module; /* if not, libc's calls were timed, and little is known */
	uint32_t stack; /* of its wait, or of the scope */
	const char *call; /* what it waits in; NULL for a scope */
	uint64_t deadline_ns; /* 0 if it has none */
	uint64_t
		period_ns; /* the median time from one cycle's start to the next's */
	uint64_t cycles;
	uint64_t overruns;
	uint64_t merged; /* cycles with more periods than one */
	struct distribution latency;
	struct distribution length;
	GArray *hot_spots; /* where cycles that were no overruns computed */
	/*
	 * Of struct cycle, longest first: the worst overrun of each cause, or if
	 * there was no overrun, the few longest cycles.
	 */
	GArray *kept;
};

/* These give each array of the structure an empty one. */
struct loop *loop_new(void);
struct cycle cycle_new(void);

void loop_free(struct loop *loop);
void cycle_clear(struct cycle *cycle);

#endif /* MARKCTL_LOOP_H */
