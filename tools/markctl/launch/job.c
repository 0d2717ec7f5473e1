// SPDX-License-Identifier: MIT
/* What every command that checks a program does, from its options to its verdict. */
#include "launch/job.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "judge/verdict.h"
#include "launch/descriptors.h"
#include "launch/priority.h"
#include "monitor/family.h"
#include "monitor/inspect.h"
#include "monitor/processes.h"
#include "monitor/tracer.h"
#include "saved/saved.h"

/* A command that --for has told to end is killed this long after --shutdown. */
#define KILL_DELAY_NS 100000000

static const char *quote_command(struct run *run, char **argv)
{
	static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS
		"%+,-./:=@_";
	g_autoptr(GString) line = g_string_new(NULL);

	for (char **at = argv; *at; at++) {
		g_autofree char *word = **at && !(*at)[strspn(*at, plain)] ?
						g_strdup(*at) :
						g_shell_quote(*at);

		g_string_append_printf(line, "%s%s", at > argv ? " " : "",
				       word);
	}
	return run_text(run, line->str);
}

static const char *one_line(struct run *run, const char *patterns)
{
	g_autofree char *line = g_strdup(patterns);

	return line ? run_text(run, g_strdelimit(line, "\n", ',')) : NULL;
}

struct job job_new(char **argv)
{
	const struct run_options *options;
	struct run *run = run_new();

	descriptors_fill_streams();
	options = run_options_check();
	run->command = quote_command(run, argv);
	run->seal = run_text(run, options->seal);
	run->forbid = run_text(run, options->forbid);
	run->forbid_in_scope = run_text(run, options->forbid_in_scope);
	run->pin = options->plan.pin;
	run->late = run_text(run, options->late);
	run->thread = one_line(run, options->threads);
	run->match = one_line(run, options->match);
	run->deadline = one_line(run, options->deadline);
	return (struct job){ .run = run,
			     .options = options,
			     .follow = follow_new(options) };
}

bool job_refuses(const struct job *job, const char *path)
{
	const struct run_options *options = job->options;
	g_autofree char *reason = inspect_program(path);

	if (!reason || access(path, X_OK) ||
	    (options->match && !options_match(options->match, path)))
		return false;
	run_note(job->run, NOTE_REFUSAL, "%s %s", path, reason);
	return true;
}

void job_start(struct job *job, sigset_t *mask)
{
	uint64_t for_ns = job->options->for_ns;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, mask);
	/* If SIGCHLD were ignored, we could not get the exit status of any child. */
	signal(SIGCHLD, SIG_DFL);
	job->signals = signalfd(-1, &all, SFD_CLOEXEC);
	if (job->signals < 0)
		quit("cannot follow the command: %s", g_strerror(errno));
	job->monitor = monitor_new(job->run, job->options);
	job->server = server_start(job->monitor);
	job->stop_ns = for_ns ? run_now_ns() + for_ns : MARKPOOL_NEVER;
}

void job_step_aside(struct job *job)
{
	const char *output = job->options->output;
	struct rlimit files;
	struct stat status;

	priority_drop();
	/*
	 * A device or a pipe cannot be written twice. Neither can a name such as
	 * /dev/stdout, which would lead to the old file once that was replaced.
	 */
	job->checkpoint.saves =
		!descriptors_release(output) && output &&
		(stat(output, &status) || S_ISREG(status.st_mode));
	/* Clearing a huge page for us would keep a real-time thread off our CPU. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	/* Each live process costs us descriptors, and so does each object. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

bool job_tend(struct job *job, uint64_t until_ns)
{
	bool signalled = monitor_tend(job->monitor, job->signals,
				      MIN(until_ns, job->stop_ns));

	checkpoint_tend(&job->checkpoint, job->monitor, &job->follow);
	server_tend(&job->server, job->monitor);
	return signalled;
}

bool job_reap(struct job *job, siginfo_t *change)
{
	const int changes = WEXITED | WSTOPPED | WNOHANG;

	*change = (siginfo_t){ 0 };
	if (waitid(P_ALL, 0, change, changes | WNOWAIT))
		change->si_errno = ECHILD;
	if (!change->si_pid)
		return false;
	/* Linux does not show a parent the stops of a child that it also traces. */
	if (change->si_code == CLD_TRAPPED) {
		change->si_code = CLD_STOPPED;
		change->si_status = tracer_resume(job->monitor, change->si_pid,
						  change->si_status);
		if (!change->si_status)
			change->si_pid = 0;
		return true;
	}
	if (change->si_code != CLD_STOPPED)
		tracer_forget(job->monitor, change->si_pid);
	monitor_catch_up(job->monitor);
	waitid(P_PID, change->si_pid, change, changes);
	return true;
}

static void signal_descendants(uint32_t pid, int number)
{
	g_autoptr(GArray) children = family_children(pid);

	kill((pid_t)pid, number);
	for_each_item(const uint32_t, child, children)
		signal_descendants(*child, number);
}

/* A shell does not pass a signal on, so --for tells every process itself. */
void job_stop(struct job *job, const GArray *roots)
{
	bool again = job->stopping;

	if (!again)
		monitor_signal(job->monitor);
	else if (roots->len)
		run_note(
			job->run, NOTE_REMARK,
			"--for: the command did not end within --shutdown, and was killed");
	for_each_item(const uint32_t, pid, roots)
		signal_descendants(*pid, again ? SIGKILL : SIGTERM);
	/* A command that had already ended by itself keeps its own status. */
	if (!again)
		job->run->stopped = !job->run->ended;
	job->stopping = true;
	job->stop_ns = run_now_ns() + KILL_DELAY_NS +
		       (again ? 0 : job->monitor->plan->shutdown_ns);
}

bool job_owns(const struct job *job, pid_t pid)
{
	return pid == job->checkpoint.snapshot.pid ||
	       pid == job->server.snapshot.pid;
}

void job_finish(struct job *job)
{
	snapshot_stop(&job->checkpoint.snapshot);
	server_stop(&job->server);
	monitor_finish(job->monitor);
	close(job->signals);
}

int job_report(const struct job *job)
{
	g_autoptr(GError) error = NULL;

	/* Save first, as the reader of the summary may block us, or may be gone. */
	if (job->options->output)
		saved_write(job->run, job->options->output, &error);
	follow_findings(&job->follow, job->run, true);
	follow_verdict(&job->follow, job->run);
	if (error)
		quit("%s", error->message);
	return run_exit_status(job->run);
}
