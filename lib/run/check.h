/* SPDX-License-Identifier: MIT */
/* The check's beginning and end: the seal as markctl makes it, and shutdown. */
#ifndef MARK_RUN_CHECK_H
#define MARK_RUN_CHECK_H

#include <linux/markpool_profile.h>
#include <mark/config.h>
#include <sys/types.h>

/*
 * Between these the calling thread holds mark_sealed.lock, keeps its errno and
 * cannot be cancelled, and its allocations are not the program's.
 */
struct check_work {
	int saved_errno;
	int cancel_state;
};

struct check_work check_begin(void);
void check_end(const struct check_work *work);

/* From here to the end of the block. */
#define CHECK_WORK                   \
	const struct check_work work \
		__attribute__((cleanup(check_end))) = check_begin()

/* Seals the process. A failure is a refusal. Returns 0 or a negative errno. */
int check_seal(void);

/* The same for the program's own mark_seal(), which holds the lock. */
int check_seal_called(enum mark_late policy);

/* Puts one thread in @phase, within CHECK_WORK. Returns whether it could. */
bool check_thread(pid_t tid, enum markpool_phase phase);

/* Has the module disregard the calling thread, which is ours. */
void check_exempt_self(void);

/* Nothing that follows is blamed. Safe in a signal handler; keeps errno. */
void check_shut_down(void);

/* The same, after a last look at the threads. */
void check_exit(void);

/* For each new record. */
void check_start(void);

#endif /* MARK_RUN_CHECK_H */
