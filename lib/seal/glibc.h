/* SPDX-License-Identifier: MIT */
/* What a fork of pinned memory needs of glibc, and no interface of it gives. */
#ifndef MARK_SEAL_GLIBC_H
#define MARK_SEAL_GLIBC_H

#include <mark/base.h>

/*
 * Makes the fork handlers that have @prepare count as the first to be registered,
 * so that no other runs between them and the system call. No fork may be under
 * way. Returns false if this glibc is not laid out as expected; then none of the
 * functions below may be called.
 */
bool mark_glibc_lead_fork(void (*prepare)(void));

/*
 * The lock on the lists of threads' stacks. Creating a thread takes it, and so
 * do joining one and the end of a detached one. The caller must hold the list of
 * streams. Returns false at once if it has this lock through another copy of
 * libmark, or else after a second without it: the holder may be code that a signal
 * interrupted, or be waiting for a lock that another fork handler took.
 */
bool mark_glibc_lock_stacks(void);
void mark_glibc_unlock_stacks(void);

/* In a child: frees that lock, and keeps new threads off the parent's stacks. */
void mark_glibc_forget_stacks(void);

#endif /* MARK_SEAL_GLIBC_H */
