/* SPDX-License-Identifier: MIT */
/* Turns this process into the command, with a markctl beside it. */
#ifndef MARKCTL_LAUNCH_BECOME_H
#define MARKCTL_LAUNCH_BECOME_H

#include "launch/job.h"

/*
 * Execs @argv, whose program is at @path. Exits as env(1) does if it cannot. Another
 * process takes over @job, and reports on it.
 */
G_NORETURN void become(struct job *job, const char *path, char **argv);

#endif /* MARKCTL_LAUNCH_BECOME_H */
