/* SPDX-License-Identifier: MIT */
/* Judges each call on the default pool, and records those that matter. */
#ifndef MARK_RUN_WATCHER_H
#define MARK_RUN_WATCHER_H

#include <mark/base.h>

/* What the calling thread is doing, where that excuses its calls. */
struct activity {
	bool ours; /* the checker's own work */
	bool ending; /* a thread's teardown */
	bool reaping; /* a join, which may free but never allocates */
	bool forking;
};

extern MARK_TLS struct activity activity;

/* The members of struct mark_observer. */
bool watcher_admit(size_t bytes);
void watcher_served(void *block, size_t bytes);
void watcher_freeing(void *block);

/* Whether a page fault that this thread took now would be late. */
bool watcher_minds_faults(void);

/* A system call has just taken that many late faults for this thread. */
void watcher_populated(size_t faults);

#endif /* MARK_RUN_WATCHER_H */
