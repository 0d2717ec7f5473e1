/* SPDX-License-Identifier: MIT */
/* Follows the program's threads: their start, their names and their end. */
#ifndef MARK_RUN_THREADS_H
#define MARK_RUN_THREADS_H

/* The calling thread's routine is over. For pthread_cleanup_push(). */
void threads_ending(void *unused);

/* In the child of a fork. */
void threads_forget(void);

#endif /* MARK_RUN_THREADS_H */
