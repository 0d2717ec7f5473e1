/* SPDX-License-Identifier: MIT */
/*
 * What the parts of libmark-run share: its view of the run, and of the thread.
 *
 * The library only reports. It has no thread. To record an event it takes no lock,
 * and only timing.c makes a system call. It waits for markctl only as a program or
 * a library loads, at the seal, at exec and exit, and before it enforces a policy.
 */
#ifndef MARK_RUN_SENSOR_H
#define MARK_RUN_SENSOR_H

#include "run/protocol.h"
#include "unwind/unwind.h"

/* Export little: each such name is in every program that markctl runs. */
#define EXPORTED __attribute__((visibility("default")))

#define CALLER __builtin_return_address(0)

#pragma GCC visibility push(hidden)

struct sensor {
	struct run_board *board; /* NULL unless markctl has heard from us */
	struct run_record *record; /* NULL unless this program is checked */
	struct markpool_ring *ring; /* NULL unless the plan is timed */
	struct run_plan plan;
	struct markpool_view view;
	bool started;
	bool mute; /* a seccomp filter forbids the futex() that requests need */
	int32_t tracer; /* markctl, if Yama has to be told of it */
	uint32_t image;
	uint32_t index; /* of the process's slot */
	struct run_process *process;
	/* None of these is ever NULL, so that a lock's fast path has no test. */
	const uint32_t *lock_epoch;
	struct run_lock *locks;
	uintptr_t lock_mask; /* keeps a stamp's offset inside @locks */
	char board_paths[2 * NAME_MAX]; /* the value of RUN_ENV_BOARD */
};

extern struct sensor sensor;

struct self {
	/* While this is 0, a call needs no look at the record. stubs.S needs it first. */
	union {
		struct {
			/* How many checked and allowed blocks it is in. */
			uint32_t blocks;
			/* It is in fork(), whose child has no record yet. */
			bool forking;
		};
		uint64_t alert;
	};
	struct markpool_scope *scope; /* its slot's, or one that stays empty */
	/* Never NULL. Heap calls take the fast path while its attention is 0. */
	struct run_thread *thread;
	struct markpool_local local;
	uint32_t locks_held; /* that it has taken in this scope */
	bool in_allocator; /* in a heap call that has been recorded already */
	struct run_thread idle; /* stands in for a slot where there is none */
};

/* Keep thread-local data small: it comes out of each of the program's stacks. */
extern MARK_TLS struct self self;

/* What self.thread points to until the thread is known. Its attention is set. */
extern struct run_thread newcomer;

/* What self.scope points to while the thread has no slot. */
extern struct markpool_scope no_scope;

/* Joins the run, if that has not been done and libc is ready for it. */
void sensor_start(void);

/* Sends @message, which the answer replaces. Returns false if markctl is not listening. */
bool sensor_ask(struct run_message *message);

/*
 * The same in two steps, for a request that is written in the queue, under BYPASS.
 * If sensor_send() fails, begin again.
 */
bool sensor_begin(struct run_ticket *ticket, enum run_request_kind kind);
bool sensor_send(const struct run_ticket *ticket);

/* Sends a request of @kind that has no text. Only RUN_JUDGE has a @node. */
bool sensor_request(enum run_request_kind kind, uint32_t node);

/* Sends a request of @kind whose text is made from @format. */
MARK_PRINTF(2, 3)
void sensor_tell(enum run_request_kind kind, const char *format, ...);

#pragma GCC visibility pop

static inline bool sensor_in_scope(void)
{
	return self.blocks && !self.forking && MARKPOOL_PEEK(self.scope->depth);
}

static inline int bypass_begin(void)
{
	self.local.bypass++;
	mark_barrier();
	return 0;
}

static inline void bypass_end(const int *unused)
{
	mark_barrier();
	self.local.bypass--;
}

/* To the end of the block, what this thread does is not the program's doing. */
#define BYPASS              \
	const int bypassing \
		__attribute__((cleanup(bypass_end), unused)) = bypass_begin()

#endif /* MARK_RUN_SENSOR_H */
