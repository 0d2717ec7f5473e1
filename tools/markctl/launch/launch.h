/* SPDX-License-Identifier: MIT */
/* Starts the command: as a child of markctl, or in its place. */
#ifndef MARKCTL_LAUNCH_LAUNCH_H
#define MARKCTL_LAUNCH_LAUNCH_H

#include "launch/job.h"

/*
 * Runs @argv, whose program is at @path, until it and all its descendants have
 * ended, and finishes @job. Exits as env(1) does if it cannot start.
 */
void launch(struct job *job, const char *path, char **argv);

/*
 * Execs @argv, whose program is at @path. Exits as env(1) does if it cannot. Another
 * process, the companion, takes over @job and reports on it.
 */
G_NORETURN void become(struct job *job, const char *path, char **argv);

/* Tends @job until the pidfd @command and all its descendants have ended. */
void companion_follow(struct job *job, int command);

/* Says that the exec of @program failed with @error, and exits as env(1) does. */
G_NORETURN void launch_fail(const char *program, int error);

/* Ends markctl by the signal that ended the command, so a shell sees it. */
void launch_die_alike(int number);

#endif /* MARKCTL_LAUNCH_LAUNCH_H */
