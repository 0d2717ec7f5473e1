// SPDX-License-Identifier: MIT
/* What every command that checks a program does, from its options to its verdict. */
#include "launch/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli.h"
#include "judge/verdict.h"
#include "launch/inspect.h"
#include "launch/priority.h"
#include "monitor/processes.h"
#include "report/summary.h"
#include "saved/saved.h"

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

/* Keeps descriptors of ours out of the places of closed standard streams. */
static void fill_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

struct job job_new(char **argv)
{
	const struct run_options *options;
	struct run *run = run_new();

	fill_closed_streams();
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
	return (struct job){ .run = run, .options = options };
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
	/* Were it ignored, no child's status could be had. */
	signal(SIGCHLD, SIG_DFL);
	job->signals = signalfd(-1, &all, SFD_CLOEXEC);
	if (job->signals < 0)
		quit("cannot follow the command: %s", g_strerror(errno));
	job->monitor = monitor_new(job->run, job->options);
	job->server = server_start(job->monitor);
	job->stop_ns = for_ns ? run_now_ns() + for_ns : MARKPOOL_NEVER;
}

void job_step_aside(const struct job *job)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct rlimit files;

	priority_drop();
	/* The far end of a pipe must see it close when the command closes it. */
	dup2(null, STDIN_FILENO);
	/* The run may be saved to /dev/stdout. */
	if (!job->options->output)
		dup2(null, STDOUT_FILENO);
	close(null);
	/* To clear a huge page would keep a real-time thread from our CPU. */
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

	checkpoint_tend(&job->checkpoint, job->monitor);
	server_tend(&job->server, job->monitor);
	return signalled;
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

	/* First, as a reader of the summary may block it, or be gone. */
	if (job->options->output)
		saved_write(job->run, job->options->output, &error);
	setvbuf(stderr, NULL, _IOFBF, BUFSIZ);
	summary_print(job->run, stderr);
	fflush(stderr);
	if (error)
		quit("%s", error->message);
	return run_exit_status(job->run);
}
