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

/* The process's id, or 0 if a seccomp filter may forbid asking for it. */
pid_t processes_own_id(void);

/* Takes up the slots that markctl has made for a new program. */
void processes_start(pid_t pid);

/* Starts the pool, the profile and --holders, as far as the plan has them. */
void processes_start_services(void);

/* Comes before any call that makes a child. */
void processes_before_fork(void);

/* Gives that child its slots. @pid is its id, or 0 if that is not known. */
void processes_in_child(pid_t pid);

/* Does the same for a child that none of our wrappers has seen being made. */
void processes_notice_child(void);

/* SIGINT or SIGTERM has come. Safe in a signal handler. */
void processes_signalled(void);

/*
 * Whether an exec has failed on this thread. In a sandbox we cannot ask for our id,
 * so an exit() that follows is taken to come from a child of vfork().
 */
extern MARK_TLS bool processes_exec_failed;

/* The process begins to exit. */
void processes_exiting(void);

/* Has the pool's counters kept in the slot, if the program has a pool. */
void processes_publish_pool(void);

/* Tells markctl where sysfs has this process, which has used the module. */
void processes_note_module(void);

#endif /* MARK_RUN_PROCESSES_H */
