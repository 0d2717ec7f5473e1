// SPDX-License-Identifier: MIT
/* Runs the command so that its caller hardly knows that markctl is between. */
#include "launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/children.h"
#include "cli.h"
#include "text.h"
#include "launch/group_signal.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* How long descendants may outlast the command before we say that we wait. */
#define QUIET_WAIT_MS 1000

struct job {
	struct run *run;
	struct family *family;
	pid_t command; /* 0 once it has ended */
	uint64_t start_ns;
	int signals;
	struct group_signal group_signal;
	bool interrupted; /* whether those that outlast it were told to end */
	bool over;
};

/* What markctl changes for itself, and the command must get as it was. */
struct inheritance {
	sigset_t mask;
	struct sigaction on_child;
};

static struct inheritance inherited;

void launch_prepare(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

static int catch_signals(void)
{
	const struct sigaction standard = { .sa_handler = SIG_DFL };
	sigset_t all;
	int fd;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &inherited.mask);
	/* Were it ignored, no child's status could be had. */
	sigaction(SIGCHLD, &standard, &inherited.on_child);
	fd = signalfd(-1, &all, SFD_CLOEXEC);
	if (fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1))
		quit("cannot follow the command: %s", g_strerror(errno));
	return fd;
}

/* Writes errno to @report if it fails. */
static G_NORETURN void become(char **argv, char **environment, pid_t parent,
			      int report)
{
	/* Under env, to kill the one would be to kill the other. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_CANNOT_RUN);
	sigaction(SIGCHLD, &inherited.on_child, NULL);
	sigprocmask(SIG_SETMASK, &inherited.mask, NULL);
	execvpe(argv[0], argv, environment);
	(void)!write(report, &errno, sizeof(errno));
	_exit(EXIT_CANNOT_RUN);
}

static pid_t start(char **argv, char **environment)
{
	pid_t parent = getpid(), child;
	int report[2], error;

	child = pipe2(report, O_CLOEXEC) ? -1 : fork();
	if (child < 0)
		quit("cannot make a process: %s", g_strerror(errno));
	if (!child)
		become(argv, environment, parent, report[1]);
	close(report[1]);
	if (read(report[0], &error, sizeof(error)) == sizeof(error)) {
		g_autofree char *name = text_make_safe(argv[0]);

		fprintf(stderr, "markctl: cannot run '%s': %s\n", name,
			g_strerror(error));
		exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
	}
	close(report[0]);
	return child;
}

static void step_aside(bool keep_output)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct rlimit files;

	/* The far end of a pipe must see it close when the command closes it. */
	dup2(null, STDIN_FILENO);
	if (!keep_output)
		dup2(null, STDOUT_FILENO);
	close(null);
	/* Each live process costs us two descriptors. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static sigset_t set_of(int number)
{
	sigset_t only;

	sigemptyset(&only);
	sigaddset(&only, number);
	return only;
}

static void take_default_action(int number)
{
	const sigset_t only = set_of(number);

	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

void launch_die_alike(int number)
{
	/* A core of ours would take the place of the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	take_default_action(number);
}

/* Orphans come to us, so these are the roots of all that still runs. */
static GArray *list_children(const struct job *job)
{
	GArray *children = children_of(getpid());

	for (guint at = 0; at < children->len; at++)
		if (g_array_index(children, pid_t, at) == job->group_signal.pid)
			g_array_remove_index(children, at);
	return children;
}

static void note_change(struct job *job, const siginfo_t *change)
{
	if (change->si_code == CLD_STOPPED) {
		/* A debugger's stop is between the two of them. */
		if (change->si_status != SIGSTOP)
			take_default_action(change->si_status);
		return;
	}
	job->command = 0;
	job->run->ended = true;
	job->run->duration_ns = run_now_ns() - job->start_ns;
	if (change->si_code == CLD_EXITED)
		job->run->exit_code = change->si_status;
	else
		job->run->signal = change->si_status;
}

static void reap(struct job *job)
{
	const int changes = WEXITED | WSTOPPED | WNOHANG;

	for (;;) {
		siginfo_t change = { 0 };

		job->over = waitid(P_ALL, 0, &change, changes | WNOWAIT) < 0;
		if (!change.si_pid)
			return;
		family_catch_up(job->family);
		waitid(P_PID, change.si_pid, &change, changes);
		if (change.si_pid && change.si_pid == job->command)
			note_change(job, &change);
	}
}

/* One that has left our group, as daemons do, has missed what went to that. */
static void pass_on(pid_t pid, int number, bool to_all)
{
	if (!to_all || getpgid(pid) != getpgrp())
		kill(pid, number);
}

static void pass_to_orphans(struct job *job, int number, bool to_all)
{
	g_autoptr(GArray) children = list_children(job);

	if (number == SIGTSTP) {
		take_default_action(number);
		return;
	}
	if (number == SIGINT || number == SIGTERM) {
		job->over = job->interrupted;
		job->interrupted = true;
	}
	if (job->over)
		run_note(
			job->run, NOTE_UNCHECKED,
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

/* The witness can have a SIGCONT from us, and a second does no harm. */
static bool was_sent_to_all(const struct job *job,
			    const struct signalfd_siginfo *info)
{
	const struct timespec at_once = { 0 };
	int number = (int)info->ssi_signo;
	const sigset_t only = set_of(number);

	if (number == SIGCONT || info->ssi_code == SI_QUEUE ||
	    !group_signal_saw(&job->group_signal, info, means_shutdown(number)))
		return false;
	/* If it came to us first and then to the group, we have it again. */
	if (number < SIGRTMIN)
		sigtimedwait(&only, NULL, &at_once);
	return true;
}

static void forward(struct job *job, const struct signalfd_siginfo *info)
{
	bool to_all = was_sent_to_all(job, info);
	int number = (int)info->ssi_signo;

	if (!job->command)
		pass_to_orphans(job, number, to_all);
	else if (info->ssi_code == SI_QUEUE)
		sigqueue(job->command, number,
			 (union sigval){ .sival_ptr = (void *)info->ssi_ptr });
	else if (info->ssi_pid != (uint32_t)job->command)
		pass_on(job->command, number, to_all);
}

static void handle_signal(struct job *job)
{
	struct signalfd_siginfo info;
	int number;

	if (read(job->signals, &info, sizeof(info)) != sizeof(info))
		return;
	number = (int)info.ssi_signo;
	if (means_shutdown(number))
		family_shut_down(job->family);
	if (number == SIGCHLD)
		reap(job);
	else if (info.ssi_pid != (uint32_t)getpid())
		forward(job, &info);
}

static void say_waiting(const struct job *job)
{
	g_autoptr(GArray) children = list_children(job);
	g_autoptr(GString) list = g_string_new(NULL);

	for_each_item(const uint32_t, pid, children)
		g_string_append_printf(list, "%s%u", list->len ? ", " : "",
				       *pid);
	fprintf(stderr,
		"markctl: waiting for what the command left running (%s); Ctrl-C ends it\n",
		list->str);
}

void launch(struct run *run, struct family *family, const char *path,
	    char **argv, char **environment, bool keep_output)
{
	struct job job = { .run = run, .family = family };
	bool said = false;

	job.signals = catch_signals();
	job.start_ns = run_now_ns();
	job.command = start(argv, environment);
	job.group_signal = group_signal_start();
	family_expect(family, job.command, path);
	step_aside(keep_output);
	while (!job.over) {
		if (family_tend(family, job.signals,
				job.command || said ? -1 : QUIET_WAIT_MS)) {
			handle_signal(&job);
		} else {
			say_waiting(&job);
			said = true;
		}
	}
	group_signal_stop(&job.group_signal);
	close(job.signals);
}
