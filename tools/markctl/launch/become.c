// SPDX-License-Identifier: MIT
/*
 * Turns this process into the command, with a markctl beside it.
 *
 * That companion is a grandchild whose parent ends at once, so the command has no
 * child that it did not make. It sends the command's environment through a socket,
 * which then closes at the exec, or carries a byte if that has failed.
 */
#include <errno.h>
#include <sched.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "launch/descriptors.h"
#include "launch/environment.h"
#include "launch/launch.h"
#include "launch/priority.h"
#include "monitor/processes.h"
#include "signals.h"

/* The values of LD_PRELOAD and RUN_ENV_BOARD, which name the companion's files. */
#define GREETING_BYTES (160 << 10)

static G_NORETURN void accompany(struct job *job, pid_t pid, const char *path,
				 int channel)
{
	g_autofree char *preload = NULL;
	g_autofree char *greeting = NULL;
	int command;
	char failed;

	/* What a terminal or timeout(1) does to the command's group must spare us. */
	setsid();
	descriptors_spare_client();
	command = pidfd_open(pid, 0);
	if (command < 0)
		quit("cannot follow the command: %s", g_strerror(errno));
	preload = environment_preload(job->options->plan.pin);
	job_start(job, NULL);
	job_step_aside(job);
	monitor_begin(job->monitor, pid, path);
	greeting = g_strconcat(job->monitor->board->paths, "\n", preload, NULL);
	if (send(channel, greeting, strlen(greeting), MSG_NOSIGNAL) < 0 ||
	    read(channel, &failed, 1)) {
		board_remove(job->monitor->board);
		exit(MARK_EXIT_REFUSED);
	}
	close(channel);
	companion_follow(job, command);
	job_finish(job);
	job_report(job);
	exit(0);
}

/*
 * The first process of a PID namespace would adopt the companion, and see it in
 * wait(). There the go-between stays: it is a child that no wait() sees.
 */
static G_NORETURN void go_between(struct job *job, pid_t pid, const char *path,
				  int channel)
{
	sigset_t all;
	pid_t companion;

	priority_drop();
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	companion = fork();
	if (!companion)
		accompany(job, pid, path, channel);
	if (companion < 0)
		quit("cannot make a process: %s", g_strerror(errno));
	if (pid == 1) {
		closefrom(0);
		/* If the go-between ended, the command would get a SIGCHLD. */
		for (;;)
			pause();
	}
	_exit(0);
}

static void start_companion(struct job *job, const char *path, int ends[2])
{
	struct priority priority = { 0 };
	pid_t pid = getpid(), child;
	int adopts = 0;

	/* A SCHED_DEADLINE process may not fork. */
	if (sched_getscheduler(0) == SCHED_DEADLINE)
		priority = priority_before_fork();
	prctl(PR_GET_CHILD_SUBREAPER, &adopts);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	child = fork_hidden();
	if (child < 0)
		quit("cannot make a process: %s", g_strerror(errno));
	if (!child) {
		close(ends[0]);
		go_between(job, pid, path, ends[1]);
	}
	close(ends[1]);
	if (pid != 1)
		waitpid(child, NULL, __WCLONE);
	prctl(PR_SET_CHILD_SUBREAPER, adopts);
	priority_restore(&priority);
}

void become(struct job *job, const char *path, char **argv)
{
	char *board = g_malloc0(GREETING_BYTES), *preload;
	int ends[2], error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		quit("cannot make a socket: %s", g_strerror(errno));
	start_companion(job, path, ends);
	/* A companion that could not start has said why. */
	if (TEMP_FAILURE_RETRY(recv(ends[0], board, GREETING_BYTES - 1, 0)) <=
	    0)
		exit(MARK_EXIT_REFUSED);
	preload = board;
	strsep(&preload, "\n");
	execvpe(argv[0], argv, environment_new(job->options, preload, board));
	error = errno;
	send(ends[0], "", 1, MSG_NOSIGNAL);
	launch_fail(argv[0], error);
}
