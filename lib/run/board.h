/* SPDX-License-Identifier: MIT */
/* A run's board: its plan, and the queue in which processes put requests to markctl. */
#ifndef MARK_RUN_BOARD_H
#define MARK_RUN_BOARD_H

#include <limits.h>
#include <mark/seal.h>
#include <pthread.h>

#include "run/plan.h"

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

#endif /* MARK_RUN_BOARD_H */
