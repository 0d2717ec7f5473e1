/* SPDX-License-Identifier: MIT */
/* Runs the command so that its caller hardly knows that markctl is between. */
#ifndef MARKCTL_LAUNCH_LAUNCH_H
#define MARKCTL_LAUNCH_LAUNCH_H

#include "launch/job.h"

/*
 * Runs @argv, whose program is at @path, until it and all its descendants have
 * ended, and finishes @job. Exits as env(1) does if it cannot start.
 */
void launch(struct job *job, const char *path, char **argv);

/* Says that the exec of @program failed with @error, and exits as env(1) does. */
G_NORETURN void launch_fail(const char *program, int error);

/* Ends markctl by the signal that ended the command, so a shell sees it. */
void launch_die_alike(int number);

#endif /* MARKCTL_LAUNCH_LAUNCH_H */
