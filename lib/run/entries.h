/* SPDX-License-Identifier: MIT */
/* The ring through which the preload reports cycles, and what it writes there. */
#ifndef MARK_RUN_ENTRIES_H
#define MARK_RUN_ENTRIES_H

#include <common/ring.h>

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

#endif /* MARK_RUN_ENTRIES_H */
