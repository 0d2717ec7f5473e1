// SPDX-License-Identifier: MIT
/*
 * Notices the start of shutdown before the program acts on it: a call of exit,
 * or SIGINT or SIGTERM by any of the ways to receive one.
 */
/* A fortified build has an inline read(), which would clash with ours. */
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <string.h>

#include "run/intercept/calls.h"
#include "run/libc.h"
#include "run/processes.h"

/* A plain handler takes no harm from the two arguments that it does not want. */
typedef void handler_function(int number, siginfo_t *info, void *context);

union handler {
	sighandler_t plain;
	handler_function *full;
};

/* The program's own handlers for SIGINT and for SIGTERM. */
static handler_function *_Atomic handlers[2];
static _Atomic int signal_fd = -1;

static bool means_shutdown(int number)
{
	return number == SIGINT || number == SIGTERM;
}

static int notice(int number)
{
	if (means_shutdown(number))
		processes_signalled();
	return number;
}

static void relay(int number, siginfo_t *info, void *context)
{
	processes_signalled();
	handlers[number == SIGTERM](number, info, context);
}

/* Keeps @handler, and returns what to give the kernel in its place. */
static sighandler_t wrap(int number, sighandler_t handler)
{
	const union handler theirs = { handler }, ours = { .full = relay };

	if (!means_shutdown(number) || handler == SIG_DFL ||
	    handler == SIG_IGN || handler == SIG_ERR || handler == ours.plain)
		return handler;
	handlers[number == SIGTERM] = theirs.full;
	return ours.plain;
}

/* The handler to show the program: its own, @kept, if @installed is our relay. */
static sighandler_t unwrap(sighandler_t installed, handler_function *kept)
{
	const union handler theirs = { .full = kept }, ours = { .full = relay };

	return installed == ours.plain ? theirs.plain : installed;
}

EXPORTED int sigaction(int number, const struct sigaction *action,
		       struct sigaction *old)
{
	handler_function *kept = handlers[number == SIGTERM];
	struct sigaction wrapped;
	int result;

	CALLS_NOTICE();
	if (action) {
		wrapped = *action;
		wrapped.sa_handler = wrap(number, action->sa_handler);
	}
	result = libc()->sigaction(number, action ? &wrapped : NULL, old);
	if (!result && old)
		old->sa_handler = unwrap(old->sa_handler, kept);
	return result;
}

static sighandler_t install(typeof(signal) *next, int number,
			    sighandler_t handler)
{
	handler_function *kept = handlers[number == SIGTERM];

	return unwrap(next(number, wrap(number, handler)), kept);
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
	CALLS_NOTICE();
	return install(libc()->signal, number, handler);
}

/* What signal() means to a program that is built as strict ISO C. */
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	CALLS_NOTICE();
	return install(libc()->__sysv_signal, number, handler);
}

EXPORTED int sigwait(const sigset_t *set, int *number)
{
	TIMED_WAIT(sigwait, true);
	int error;

	CALLS_NOTICE();
	error = libc()->sigwait(set, number);
	if (!error)
		notice(*number);
	return error;
}

EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *info,
			  const struct timespec *timeout)
{
	TIMED_WAIT(sigtimedwait, true);

	CALLS_NOTICE();
	return notice(libc()->sigtimedwait(set, info, timeout));
}

EXPORTED int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
	return sigtimedwait(set, info, NULL);
}

EXPORTED int signalfd(int fd, const sigset_t *set, int flags)
{
	CALLS_NOTICE();
	fd = libc()->signalfd(fd, set, flags);
	if (fd >= 0 && (sigismember(set, SIGINT) || sigismember(set, SIGTERM)))
		signal_fd = fd;
	return fd;
}

/* The descriptor may have been reused, so check that the data is a signal's. */
static bool is_shutdown_signal(const struct signalfd_siginfo *info)
{
	static const uint8_t zeroes[sizeof(info->__pad)];

	return means_shutdown((int)info->ssi_signo) && !info->ssi_errno &&
	       !memcmp(info->__pad, zeroes, sizeof(zeroes));
}

static MARK_COLD ssize_t read_signals(int fd, char *buffer, size_t size)
{
	ssize_t length = libc()->read(fd, buffer, size);
	struct signalfd_siginfo info;

	for (ssize_t at = 0; at + (ssize_t)sizeof(info) <= length;
	     at += sizeof(info)) {
		memcpy(&info, buffer + at, sizeof(info));
		if (is_shutdown_signal(&info))
			processes_signalled();
	}
	return length;
}

EXPORTED ssize_t read(int fd, void *buffer, size_t size)
{
	TIMED_WAIT(read, true);

	CALLS_NOTICE();
	if (mark_unlikely(fd == signal_fd))
		return read_signals(fd, buffer, size);
	return libc()->read(fd, buffer, size);
}

EXPORTED void exit(int status)
{
	processes_exiting();
	libc()->exit(status);
	__builtin_unreachable();
}

EXPORTED void quick_exit(int status)
{
	processes_exiting();
	libc()->quick_exit(status);
	__builtin_unreachable();
}

/* With no exit handler to run, only the last page faults are left to count. */
EXPORTED void _exit(int status)
{
	if (!mark_sandboxed)
		processes_exiting();
	libc()->_exit(status);
	__builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
	_exit(status);
}
