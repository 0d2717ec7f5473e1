/* SPDX-License-Identifier: MIT */
/* What every command that checks a program does, from its options to its verdict. */
#ifndef MARKCTL_LAUNCH_JOB_H
#define MARKCTL_LAUNCH_JOB_H

#include <signal.h>

#include "live/checkpoint.h"
#include "live/server.h"

/* A traced thread can stop again and again, and must not keep us from the rest. */
#define JOB_REAPED_AT_ONCE 64

struct job {
	struct run *run;
	const struct run_options *options;
	struct follow follow;
	/* The rest is set by job_start(). */
	struct monitor *monitor;
	int signals; /* a signalfd for all of them */
	uint64_t stop_ns; /* when --for is due, or MARKPOOL_NEVER */
	bool stopping; /* whether --for has told the processes to end */
	struct checkpoint checkpoint;
	struct server server;
};

/* Checks the options, or quits with the cause, and begins the run of @argv. */
struct job job_new(char **argv);

/* Whether the program at @path can never be checked. The run then says why. */
bool job_refuses(const struct job *job, const char *path);

/*
 * Blocks every signal, and makes the monitor or quits. A child of ours can then be
 * waited for. Stores the former mask in @mask, unless that is NULL.
 */
void job_start(struct job *job, sigset_t *mask);

/*
 * Gives up what a monitor must not have: a real-time policy, and the command's
 * descriptors. Call it once the command has inherited them.
 */
void job_step_aside(struct job *job);

/*
 * Waits until @until_ns at the latest, and does what is due: --follow, -o and
 * queries too. Returns whether a signal can be read.
 */
bool job_tend(struct job *job, uint64_t until_ns);

/*
 * Takes in the next change of a child or a traced thread, and returns false if
 * there is none. @change then has a si_pid of 0, unless a process has ended or
 * stopped; and a si_errno of ECHILD if there is nobody to wait for.
 */
bool job_reap(struct job *job, siginfo_t *change);

/*
 * For --for: tells @roots, which are uint32_t, and all their descendants to end.
 * From the second time on, kills them.
 */
void job_stop(struct job *job, const GArray *roots);

/* Whether @pid is a child that job_tend() has made. */
bool job_owns(const struct job *job, pid_t pid);

/* Ends every check, and fills in and judges the run. */
void job_finish(struct job *job);

/* Saves the run and prints its summary. Returns run_exit_status(), or quits. */
int job_report(const struct job *job);

#endif /* MARKCTL_LAUNCH_JOB_H */
