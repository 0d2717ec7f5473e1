/* SPDX-License-Identifier: MIT */
/* Follows the program's threads: their start, their names and their end. */
#ifndef MARK_RUN_THREADS_H
#define MARK_RUN_THREADS_H

/* These two take an argument for pthread_cleanup_push(). */

/* The calling thread's work is done: nothing more of it is blamed. */
void threads_tear_down(void *unused);

/* The same, where its routine is over as well. */
void threads_ending(void *unused);

/* In the child of a fork. */
void threads_forget(void);

#endif /* MARK_RUN_THREADS_H */
