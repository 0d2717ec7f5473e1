/* SPDX-License-Identifier: MIT */
/*
 * Reports the calls of a scope that lock, sleep or enter the kernel.
 *
 * Each function of calls.def has a stub in stubs.S and a struct call. Outside a
 * scope the stub jumps straight to libc, so it needs no prototype, and variable
 * arguments, cancellation and the caller's address all pass through unchanged.
 */
#ifndef MARK_RUN_INTERCEPT_CALLS_H
#define MARK_RUN_INTERCEPT_CALLS_H

/* What a call is, in a scope. */
#define CALL_HARMLESS 0
#define CALL_SYSCALL 1
#define CALL_WAIT 2
#define CALL_LOCK 3
#define CALL_UNLOCK 4
#define CALL_SETJMP 5 /* harmless too */

/* How a function of locks.c takes a lock. */
#define TAKE_MUTEX 1
#define TAKE_AGAIN 2 /* the mutex in its second argument, after a wait */
#define TAKE_READ 3
#define TAKE_WRITE 4
#define TAKE_SPIN 5
#define TAKE_SEMAPHORE 6

#ifndef __ASSEMBLER__
#include "run/event.h"
#include "run/timing.h"

#define CALL_WORDS 6

typedef long call_function(long a, long b, long c, long d, long e, long f);

/* stubs.S lays these out. */
struct call {
	call_function *next; /* libc's; until that is found, a way to find it */
	call_function *direct; /* where the stub jumps: @next, unless timed */
	const char *name;
	const char *version; /* or "" */
	uint8_t kind;
	uint8_t how;
	bool found;
	uint8_t wait; /* its enum run_wait if waits are timed, or else 0 */
};

/* Finds each function in libc, so that no later call needs the loader. */
void calls_start(void);

/* Has each stub go straight to libc, but for those of waits.def if @timed. */
void calls_connect(bool timed);

/*
 * Records that the caller at @from calls @name, as a RUN_CALL, a RUN_WAIT or a
 * RUN_LOCK, if it is in a scope.
 */
struct event_place calls_record(enum run_kind kind, const char *name,
				const void *from);

/* The same, with the kind and the name that @call has. */
struct event_place calls_record_row(const struct call *call, const void *from);

/* Makes @call for @from, and adds its time to the event at @place, if any. */
long calls_timed(const struct call *call, const long words[CALL_WORDS],
		 struct event_place place, const void *from);

/*
 * For stubs.S: in a scope, before calls_connect(), or if @call is timed. Returns the
 * function to jump to, or NULL if it has made the call, with the result in @words[0].
 */
call_function *calls_enter(struct call *call, long words[CALL_WORDS],
			   const void *from);

/* The first line of a wrapper, in C, of a function that enters the kernel. */
#define CALLS_NOTICE()                                            \
	do {                                                      \
		if (mark_unlikely(sensor_in_scope()))             \
			calls_record(RUN_CALL, __func__, CALLER); \
	} while (0)

#endif /* __ASSEMBLER__ */
#endif /* MARK_RUN_INTERCEPT_CALLS_H */
