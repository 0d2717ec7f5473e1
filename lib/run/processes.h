/* SPDX-License-Identifier: MIT */
/* Keeps this process's slot: from its start or its fork until it shuts down. */
#ifndef MARK_RUN_PROCESSES_H
#define MARK_RUN_PROCESSES_H

#include "run/sensor.h"

/* Points to a word that is nonzero, but that any new child finds wiped. */
extern __attribute__((visibility("hidden"))) volatile uint32_t *processes_mark;

/* False in a child that has yet to get slots of its own. */
static inline bool processes_same(void)
{
	return *processes_mark;
}

/* Takes up the slots that markctl has made for a new program. */
void processes_start(pid_t pid);

/* Starts the pool, the profile and --holders, as far as the plan has them. */
void processes_start_services(void);

/* Comes before any call that makes a child. */
void processes_before_fork(void);

/* In that child, whose id is @pid, or 0 if that is not known. */
void processes_in_child(pid_t pid);

/* In a child that was made behind our back. */
void processes_notice_child(void);

/* SIGINT or SIGTERM has come. Safe in a signal handler. */
void processes_signalled(void);

/*
 * Whether an exec has failed on this thread. Where we may not ask for our id, an
 * exit() after that is taken for one by a child of vfork().
 */
extern MARK_TLS bool processes_exec_failed;

/* The process begins to exit. */
void processes_exiting(void);

/* Has the pool's counters kept in the slot, if the program has a pool. */
void processes_publish_pool(void);

/* Tells markctl where sysfs has this process, which has used the module. */
void processes_note_module(void);

#endif /* MARK_RUN_PROCESSES_H */
