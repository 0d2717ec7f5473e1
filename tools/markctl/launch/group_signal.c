// SPDX-License-Identifier: MIT
/*
 * Tells a signal that was for markctl alone from one that was for all.
 *
 * Nothing in a signal says whether it was sent to a process group or a cgroup.
 * So an idle child stands beside the command, and gets only those that were.
 *
 * That child also outlives a markctl that is killed, and tells the command to end.
 * The kernel's parent-death signal would not survive a change of credentials.
 */
#include "launch/group_signal.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "signals.h"

/* timeout(1) and systemd signal their own child first, and then the rest. */
#define PATIENCE_NS 50000000

#define STALLED_MS 200

struct question {
	int number;
	pid_t sender;
	struct timespec patience;
};

/* The witness must miss `pkill markctl`, so that such a signal is passed on. */
static void change_name(void)
{
	g_autofree char *line = NULL;
	size_t length;

	prctl(PR_SET_NAME, "signal-witness");
	if (g_file_get_contents("/proc/self/cmdline", &line, &length, NULL))
		strncpy(program_invocation_name, "signal-witness", length - 1);
}

static G_NORETURN void answer(int socket, int command,
			      const struct board *board)
{
	struct question question;

	dup2(socket, 0);
	dup2(command, 1);
	closefrom(2);
	change_name();
	while (read(0, &question, sizeof(question)) == sizeof(question)) {
		const sigset_t only = signal_set(question.number);
		siginfo_t info;
		bool seen;

		seen = sigtimedwait(&only, &info, &question.patience) > 0 &&
		       info.si_pid == question.sender;
		send(0, &seen, sizeof(seen), 0);
	}
	pidfd_send_signal(1, SIGTERM, NULL, 0);
	board_remove(board);
	_exit(0);
}

struct group_signal group_signal_start(pid_t command, const struct board *board)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return (struct group_signal){ -1, -1 };
	pid = fork_hidden();
	if (!pid)
		answer(ends[1], pidfd_open(command, 0), board);
	close(ends[1]);
	return (struct group_signal){ pid, ends[0] };
}

bool group_signal_saw(const struct group_signal *witness,
		      const struct signalfd_siginfo *info, bool patient)
{
	const struct question question = { (int)info->ssi_signo,
					   (pid_t)info->ssi_pid,
					   { 0, patient ? PATIENCE_NS : 0 } };
	struct pollfd answered = { witness->socket, POLLIN, 0 };
	bool seen = false;

	if (send(witness->socket, &question, sizeof(question), MSG_NOSIGNAL) <
	    0)
		return false;
	/* The group may have been stopped, and markctl alone continued. */
	while (!poll(&answered, 1, STALLED_MS))
		kill(witness->pid, SIGCONT);
	recv(witness->socket, &seen, sizeof(seen), 0);
	return seen;
}

void group_signal_stop(const struct group_signal *witness)
{
	if (witness->pid < 0)
		return;
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, __WCLONE);
	close(witness->socket);
}
