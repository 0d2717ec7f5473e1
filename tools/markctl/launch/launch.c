// SPDX-License-Identifier: MIT
/* Runs the command so that its caller hardly knows that markctl is between. */
#include "launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "launch/environment.h"
#include "launch/group_signal.h"
#include "launch/priority.h"
#include "monitor/proc.h"
#include "monitor/processes.h"
#include "signals.h"
#include "text.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* How long descendants may outlast the command before we say that we wait. */
#define QUIET_WAIT_NS 1000000000

/* markctl, as the parent of the command. */
struct parent {
	struct job *job;
	pid_t command; /* 0 once it has ended */
	uint64_t say_ns; /* when to say that we wait for what it left running */
	struct group_signal group_signal;
	bool interrupted; /* whether those that outlast it were told to end */
	bool has_backlog; /* whether some child or thread may be waiting for us */
	bool over;
};

/* What markctl changes for itself, and the command must get as it was. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
	struct priority priority;
};

static struct inheritance inherited;

/* Writes errno to @report if it fails. */
static G_NORETURN void run_in_child(char **argv, char **environment, int report)
{
	priority_restore(&inherited.priority);
	sigaction(SIGCHLD, &inherited.on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
	execvpe(argv[0], argv, environment);
	(void)!write(report, &errno, sizeof(errno));
	_exit(EXIT_CANNOT_RUN);
}

void launch_fail(const char *program, int error)
{
	g_autofree char *name = text_make_safe(program);

	fprintf(stderr, "markctl: cannot run '%s': %s\n", name,
		g_strerror(error));
	exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static pid_t start(char **argv, char **environment, struct board *board)
{
	int report[2], error;
	pid_t child;

	inherited.priority = priority_before_fork();
	child = pipe2(report, O_CLOEXEC) ? -1 : fork();
	if (child < 0) {
		error = errno;
		board_remove(board);
		quit("cannot make a process: %s", g_strerror(error));
	}
	if (!child)
		run_in_child(argv, environment, report[1]);
	priority_drop();
	close(report[1]);
	if (read(report[0], &error, sizeof(error)) == sizeof(error)) {
		board_remove(board);
		launch_fail(argv[0], error);
	}
	close(report[0]);
	return child;
}

static void take_default_action(int number)
{
	signal(number, SIG_DFL);
	raise(number);
	signal_mask(SIG_UNBLOCK, number);
	signal_mask(SIG_BLOCK, number);
}

void launch_die_alike(int number)
{
	/* A core of ours would take the place of the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	take_default_action(number);
}

/* Orphans come to us, so these are the roots of all that still runs. */
static GArray *list_children(const struct parent *parent)
{
	GArray *children = proc_children(getpid());

	for (guint at = children->len; at--;) {
		pid_t pid = g_array_index(children, pid_t, at);

		if (pid == parent->group_signal.pid ||
		    job_owns(parent->job, pid))
			g_array_remove_index(children, at);
	}
	return children;
}

static void note_change(struct parent *parent, const siginfo_t *change)
{
	if (change->si_code == CLD_STOPPED) {
		/* SIGSTOP may be a debugger's, so markctl does not copy it. */
		if (change->si_status != SIGSTOP)
			take_default_action(change->si_status);
		return;
	}
	parent->command = 0;
	parent->say_ns = run_now_ns() + QUIET_WAIT_NS;
	parent->job->run->ended = true;
	parent->job->run->duration_ns =
		run_now_ns() - parent->job->monitor->start_ns;
	if (change->si_code == CLD_EXITED)
		parent->job->run->exit_code = change->si_status;
	else
		parent->job->run->signal = change->si_status;
}

static void reap(struct parent *parent)
{
	for (int round = 0; round < JOB_REAPED_AT_ONCE; round++) {
		siginfo_t change;

		parent->has_backlog = job_reap(parent->job, &change);
		parent->over = change.si_errno == ECHILD;
		if (!parent->has_backlog)
			return;
		if (change.si_pid && change.si_pid == parent->command)
			note_change(parent, &change);
	}
}

/* A process that has left our group, as daemons do, missed the group's signal. */
static void pass_on(pid_t pid, int number, bool to_all)
{
	if (!to_all || getpgid(pid) != getpgrp())
		kill(pid, number);
}

static void pass_to_orphans(struct parent *parent, int number, bool to_all)
{
	g_autoptr(GArray) children = list_children(parent);

	if (number == SIGTSTP) {
		take_default_action(number);
		return;
	}
	if (number == SIGINT || number == SIGTERM) {
		parent->over = parent->interrupted;
		parent->interrupted = true;
	}
	if (parent->over)
		run_note(
			parent->job->run, NOTE_UNCHECKED,
			"processes were still running when markctl stopped waiting");
	for_each_item(const uint32_t, pid, children)
		pass_on((pid_t)*pid, number, to_all);
}

static bool means_shutdown(int number)
{
	struct sigaction action;

	return (number == SIGINT || number == SIGTERM) &&
	       !sigaction(number, NULL, &action) &&
	       action.sa_handler != SIG_IGN;
}

/* The witness may have a SIGCONT from us, so that signal is always passed on. */
static bool was_sent_to_all(const struct parent *parent,
			    const struct signalfd_siginfo *info)
{
	const struct timespec at_once = { 0 };
	int number = (int)info->ssi_signo;
	const sigset_t only = signal_set(number);

	if (number == SIGCONT || info->ssi_code == SI_QUEUE ||
	    !group_signal_saw(&parent->group_signal, info,
			      means_shutdown(number)))
		return false;
	/* If it went to us and then to the group, discard the second copy. */
	if (number < SIGRTMIN)
		sigtimedwait(&only, NULL, &at_once);
	return true;
}

static void forward(struct parent *parent, const struct signalfd_siginfo *info)
{
	bool to_all = was_sent_to_all(parent, info);
	int number = (int)info->ssi_signo;

	if (!parent->command)
		pass_to_orphans(parent, number, to_all);
	else if (info->ssi_code == SI_QUEUE)
		sigqueue(parent->command, number,
			 (union sigval){ .sival_ptr = (void *)info->ssi_ptr });
	else if (info->ssi_pid != (uint32_t)parent->command)
		pass_on(parent->command, number, to_all);
}

/*
 * Reads two signals at once, as a SIGCHLD that is always pending would starve those
 * with higher numbers.
 */
static void handle_signals(struct parent *parent)
{
	struct signalfd_siginfo infos[2];
	ssize_t length = read(parent->job->signals, infos, sizeof(infos));
	bool has_changed = false;

	for (ssize_t at = 0; at < length / (ssize_t)sizeof(*infos); at++) {
		int number = (int)infos[at].ssi_signo;

		if (means_shutdown(number))
			monitor_signal(parent->job->monitor);
		if (number == SIGCHLD)
			has_changed = true;
		else if (infos[at].ssi_pid != (uint32_t)getpid())
			forward(parent, &infos[at]);
	}
	/*
	 * Reaping may stop markctl, so it comes last. A SIGTSTP that was passed on
	 * afterwards would stop both processes again.
	 */
	if (has_changed)
		reap(parent);
}

static void say_waiting(const struct parent *parent)
{
	g_autoptr(GArray) children = list_children(parent);
	g_autoptr(GString) list = g_string_new(NULL);

	for_each_item(const uint32_t, pid, children)
		g_string_append_printf(list, "%s%u", list->len ? ", " : "",
				       *pid);
	fprintf(stderr,
		"markctl: waiting for what the command left running (%s); Ctrl-C ends it\n",
		list->str);
}

static void tend(struct parent *parent)
{
	if (job_tend(parent->job, parent->has_backlog ? 0 : parent->say_ns))
		handle_signals(parent);
	if (parent->has_backlog && !parent->over)
		reap(parent);
	if (parent->over)
		return;
	if (run_now_ns() >= parent->job->stop_ns) {
		g_autoptr(GArray) children = list_children(parent);

		job_stop(parent->job, children);
	}
	if (run_now_ns() >= parent->say_ns) {
		say_waiting(parent);
		parent->say_ns = MARKPOOL_NEVER;
	}
}

void launch(struct job *job, const char *path, char **argv)
{
	struct parent parent = { .job = job, .say_ns = MARKPOOL_NEVER };
	g_autofree char *preload = environment_preload(job->options->plan.pin);
	g_auto(GStrv) environment = NULL;
	struct board *board;

	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		quit("cannot follow the command: %s", g_strerror(errno));
	sigaction(SIGCHLD, NULL, &inherited.on_child);
	job_start(job, &inherited.mask);
	board = job->monitor->board;
	environment = environment_new(job->options, preload, board->paths);
	parent.command = start(argv, environment, board);
	parent.group_signal = group_signal_start(parent.command, board);
	monitor_begin(job->monitor, parent.command, path);
	job_step_aside(job);
	while (!parent.over)
		tend(&parent);
	job_finish(job);
	group_signal_stop(&parent.group_signal);
}
