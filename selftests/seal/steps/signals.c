// SPDX-License-Identifier: GPL-2.0-only
/* Steps that send and receive signals. */
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/signalfd.h>

#include "steps.h"

static volatile sig_atomic_t caught;

STEP(kill)
{
	kill(getpid(), (int)number(text));
}

STEP(quit)
{
	_exit(0);
}

static void note(int signo)
{
	caught = signo;
}

static void note_info(int signo, siginfo_t *info, void *context)
{
	caught = info->si_signo;
}

static void install(const char *way, int signo)
{
	struct sigaction action = { .sa_sigaction = note_info,
				    .sa_flags = SA_SIGINFO };

	if (!strcmp(way, "signal")) {
		require(signal(signo, note) != SIG_ERR);
		require(signal(signo, note) == note);
	} else if (!strcmp(way, "sigaction")) {
		require(!sigaction(signo, &action, NULL));
		require(!sigaction(signo, NULL, &action));
		require(action.sa_sigaction == note_info);
	}
}

/* Takes SIGINT and SIGTERM from now on, and carries on. */
STEP(survive)
{
	install("signal", SIGINT);
	install("signal", SIGTERM);
}

static int receive(const char *way, const sigset_t *set)
{
	struct signalfd_siginfo info;
	sigset_t none;
	int signo;

	if (!strcmp(way, "sigwait"))
		return sigwait(set, &signo) ? 0 : signo;
	if (!strcmp(way, "sigwaitinfo"))
		return sigwaitinfo(set, NULL);
	if (!strcmp(way, "signalfd"))
		return read(signalfd(-1, set, 0), &info, sizeof(info)) > 0 ?
			       (int)info.ssi_signo :
			       0;
	sigemptyset(&none);
	sigsuspend(&none);
	return caught;
}

/* Says "ready", takes a signal in the way named, and says which it was. */
STEP(catch)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM, SIGUSR1 };
	sigset_t set;

	sigemptyset(&set);
	for (int at = 0; at < 4; at++)
		sigaddset(&set, signals[at]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	for (int at = 0; at < 4; at++)
		install(text, signals[at]);
	say("ready");
	say(sigabbrev_np(receive(text, &set)));
}

static const char *successor;

static void leave(int number)
{
	if (*successor)
		execlp(successor, successor, NULL);
	_exit(0);
}

/* Exits, or runs the program named, with 3 KiB of stack to spare in a handler. */
STEP(leave_cramped)
{
	size_t page = getpagesize(), bytes = getauxval(AT_MINSIGSTKSZ) + 3072;
	char *guard = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const stack_t stack = { .ss_sp = guard + page, .ss_size = bytes };
	const struct sigaction action = { .sa_handler = leave,
					  .sa_flags = SA_ONSTACK };

	successor = text;
	require(!mprotect(guard, page, PROT_NONE) &&
		!sigaltstack(&stack, NULL));
	sigaction(SIGTERM, &action, NULL);
	raise(SIGTERM);
}
