/* SPDX-License-Identifier: MIT */
/* One cycle, as it is found, and what the parts of this directory ask of the rest. */
#ifndef MARKCTL_CYCLES_LAP_H
#define MARKCTL_CYCLES_LAP_H

#include "cycles/catalog.h"

/* A cycle that has been timed, and has yet to be judged. */
struct lap {
	struct markpool_activity
		who; /* its site is the loop's, or the scope's */
	uint32_t stack; /* of that site */
	uint64_t start_ns;
	uint64_t run_ns; /* when its thread first ran */
	uint64_t end_ns;
	uint64_t previous_ns; /* when the cycle before it began, or 0 */
	uint64_t parked_ns; /* asleep after what may have been its loop's end */
	/* For how long it may have gone on unseen, if that was past its deadline. */
	uint64_t unseen_ns;
	bool scope;
	bool marked; /* it lies between two calls of mark_period_wait() */
	bool unfinished;
	bool held_up; /* its thread waited for markctl */
};

/* A thread's own id tells it from others only within its PID namespace. */
static inline void *thread_key(const struct markpool_activity *who)
{
	return GSIZE_TO_POINTER((uint64_t)(who->source << 16 ^ who->process)
					<< 32 |
				who->own_tid);
}

/* How the places of two waits compare, going by the source. */
enum kinship {
	KIN_NONE,
	KIN_SAME_WAIT, /* one line waits, which other lines have called */
	KIN_SAME_PATH, /* the compiler has copied a call */
};

struct cycles_host {
	enum kinship (*compare)(const struct cycles_host *host,
				const struct raw_stack *a,
				const struct raw_stack *b);
	/* Whether a sleep at @stack is in mark_period_wait(). */
	bool (*is_marked)(const struct cycles_host *host,
			  const struct raw_stack *stack);
	/* Whether code at @from is inside the loop that waits at @wait. */
	bool (*leads_back)(const struct cycles_host *host,
			   const struct raw_stack *from,
			   const struct raw_stack *wait);
	/*
	 * When @who's process got the signal that @who counts, or if that is 0 its
	 * latest signal to end. Returns 0 if there was none.
	 */
	uint64_t (*signal_time)(const struct cycles_host *host,
				const struct markpool_activity *who);
	/*
	 * When its process began to exit, or else was last told to; or 0. If a run is
	 * judged while the process goes on, when the rings were last read.
	 */
	uint64_t (*exit_time)(const struct cycles_host *host,
			      const struct markpool_activity *who);
	/* The deadline of a thread with @name, or 0. It has @cycles, or has none. */
	uint64_t (*deadline)(struct cycles_host *host, const char *name,
			     bool cycles);
	/* Whether @who's signal did begin a shutdown. This and the next come last. */
	bool (*is_shutdown)(const struct cycles_host *host,
			    const struct markpool_activity *who);
	uint32_t (*pid)(const struct cycles_host *host,
			const struct markpool_activity *who);
	uint64_t start_ns; /* of the run */
};

/* What all the threads' cycles share. */
struct pacing {
	struct cycles_host *host;
	struct catalog *catalog;
	const struct history *history;
	struct ledger *ledger;
	bool has_samples; /* whether the history shows where threads compute */
};

#endif /* MARKCTL_CYCLES_LAP_H */
