/* SPDX-License-Identifier: MIT */
/* The handlers that calls.def names: they know each kind of lock. */
#ifndef MARK_RUN_INTERCEPT_LOCKS_H
#define MARK_RUN_INTERCEPT_LOCKS_H

#include "run/intercept/calls.h"

/* A stub jumps here with the function's own arguments, and then its row. */
typedef long lock_handler(void *a, void *b, void *c, void *d,
			  const struct call *call);

/* Takes a lock in the way that the row says. */
lock_handler locks_take;

/* The same, and quicker, for a mutex in the first argument. */
lock_handler locks_mutex;

/* Posts a semaphore. */
lock_handler locks_post;

/* Makes a new lock, where there may have been another. */
lock_handler locks_init;

#endif /* MARK_RUN_INTERCEPT_LOCKS_H */
