// SPDX-License-Identifier: MIT
/* markctl attach: checks a process that is running already, and gives the verdict. */
#include <errno.h>
#include <mark/remote.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "launch/job.h"
#include "monitor/attached.h"
#include "monitor/proc.h"
#include "monitor/threads.h"
#include "page_batch.h"

static int open_process(uint32_t pid)
{
	uint32_t owner = proc_thread_group(pid);
	int pidfd = pidfd_open((pid_t)pid, 0);

	if (pidfd >= 0 && pid != (uint32_t)getpid())
		return pidfd;
	if (pidfd >= 0)
		quit("process %u is markctl itself", pid);
	if (owner && owner != pid)
		quit("%u is a thread of process %u: attach to that, with --thread",
		     pid, owner);
	if (errno == ESRCH || errno == ENOENT)
		quit("there is no process %u", pid);
	quit("cannot attach to process %u: %s", pid, g_strerror(errno));
}

static int open_target(uint32_t pid)
{
	int target = mark_remote_open((pid_t)pid);

	if (target == -EACCES || target == -EPERM)
		quit("this user may not debug process %u: %s, or %s", pid,
		     "it is another user's, has privileges or is not dumpable",
		     "kernel.yama.ptrace_scope forbids it");
	if (target == -ESRCH)
		quit("process %u has ended, or is a kernel thread", pid);
	if (target < 0)
		quit("%s", mark_last_error());
	return target;
}

static bool has_realtime_thread(uint32_t pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);

	for_each_item(const uint32_t, tid, tids)
		if (threads_describe(*tid).sched & RUN_SCHED_REALTIME)
			return true;
	return false;
}

/* Whether the next signal tells us to leave. None is passed on to the process. */
static bool is_told_to_leave(const struct job *job)
{
	struct signalfd_siginfo info;

	if (read(job->signals, &info, sizeof(info)) != sizeof(info))
		return false;
	if (info.ssi_signo == SIGTSTP)
		raise(SIGSTOP);
	return info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM ||
	       info.ssi_signo == SIGQUIT ||
	       (info.ssi_signo == SIGHUP && signal(SIGHUP, SIG_IGN) != SIG_IGN);
}

static void check(struct job *job, uint32_t pid, int pidfd, int target)
{
	uint64_t for_ns = job->options->for_ns;

	job_step_aside(job);
	job_start(job, NULL);
	page_batch_limit();
	attached_begin(job->monitor, pid, pidfd, target);
	page_batch_unlimit();
	/* To make the tables of a large program takes a while. */
	if (for_ns)
		job->stop_ns = job->monitor->start_ns + for_ns;
	while (g_hash_table_size(job->monitor->members) &&
	       run_now_ns() < job->stop_ns)
		if (job_tend(job, MARKPOOL_NEVER) && is_told_to_leave(job))
			break;
	job->run->duration_ns = run_now_ns() - job->monitor->start_ns;
	/* The process runs on while its frames are named, and while we exit. */
	page_batch_defer_frees();
	page_batch_limit();
	job_finish(job);
	page_batch_unlimit();
}

static int attach_main(int count, char **operands)
{
	g_auto(GStrv) command = NULL;
	struct job job;
	uint32_t pid;
	int pidfd;

	if (count != 1 || !parse_pid(operands[0], &pid))
		quit("give the id of one process; see 'markctl attach --help'");
	run_options_for_attach(has_realtime_thread(pid));
	command = proc_command(pid);
	job = job_new(command);
	job.run->attached = true;
	run_note(
		job.run, NOTE_UNCHECKED,
		"allocations, locks and scopes, which need a program that 'markctl run' or 'markctl exec' has started");
	pidfd = open_process(pid);
	check(&job, pid, pidfd, open_target(pid));
	page_batch_exit(job_report(&job));
}

const struct command attach_command = {
	.name = "attach",
	.operands = "PID",
	.purpose = "Check a process that is running already, with the module",
	.options = attach_option_entries,
	.main = attach_main,
};
