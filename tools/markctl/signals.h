/* SPDX-License-Identifier: MIT */
/* Sets of one signal, and children whose end sends none. */
#ifndef MARKCTL_SIGNALS_H
#define MARKCTL_SIGNALS_H

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline sigset_t signal_set(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	return only;
}

/* @how is SIG_BLOCK or SIG_UNBLOCK. */
static inline void signal_mask(int how, int number)
{
	const sigset_t only = signal_set(number);

	sigprocmask(how, &only, NULL);
}

/*
 * As fork(), but the child's end sends no SIGCHLD, and only a wait with __WCLONE
 * sees it. No fork handler runs, so no other thread may be holding a lock.
 */
static inline pid_t fork_hidden(void)
{
	return (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
}

#endif /* MARKCTL_SIGNALS_H */
