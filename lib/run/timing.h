/* SPDX-License-Identifier: MIT */
/*
 * With a deadline, writes to the run's ring when each scope begins and ends, and
 * when real-time code calls a wait of libc's. Without the module, it times those.
 */
#ifndef MARK_RUN_TIMING_H
#define MARK_RUN_TIMING_H

#include "run/sensor.h"

struct timed_wait {
	bool is_timed;
	bool is_early;
	bool yields_period; /* the kernel counts that as a wait for a CPU */
	uint64_t due_ns; /* when a sleep is to end, or 0 */
};

static inline bool timing_wants_waits(void)
{
	return sensor.plan.timed && !sensor.plan.module;
}

/* The thread has entered its outermost scope, or is about to leave that. */
void timing_enter_scope(uintptr_t site, const void *from);
void timing_leave_scope(void);

/* The caller at @from is about to call the function @wait, with @words or NULL. */
struct timed_wait timing_begin_wait(enum run_wait wait, const long *words,
				    const void *from);
void timing_end_wait(const struct timed_wait *wait);

/*
 * All that the above do with the module. That sees only sleeps, and the wait of a
 * loop that has fallen behind returns without one.
 */
void timing_pass_wait(const void *from);

/* The thread ends, makes its process exit, or stops being real-time code. */
void timing_end(void);

/* In a new child, which has no page of the ring mapped. */
void timing_forget(void);

static inline void timing_end_any_wait(const struct timed_wait *wait)
{
	if (mark_unlikely(wait->is_timed))
		timing_end_wait(wait);
}

/* To the end of the block, a wrapper in C is in the function @name, if @waits. */
#define TIMED_WAIT(name, waits)                                          \
	const struct timed_wait timed_wait __attribute__((               \
		cleanup(timing_end_any_wait), unused)) =                 \
		mark_unlikely(sensor.ring && (waits)) ?                  \
			timing_begin_wait(RUN_WAIT_##name, NULL,         \
					  __builtin_return_address(0)) : \
			(struct timed_wait)                              \
	{                                                                \
		0                                                        \
	}

#endif /* MARK_RUN_TIMING_H */
