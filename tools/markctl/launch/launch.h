/* SPDX-License-Identifier: MIT */
/* Runs the command so that its caller hardly knows that markctl is between. */
#ifndef MARKCTL_LAUNCH_LAUNCH_H
#define MARKCTL_LAUNCH_LAUNCH_H

#include "monitor/options.h"

/* Keeps descriptors of ours out of the places of closed standard streams. */
void launch_prepare(void);

/*
 * Runs @argv, whose program is at @path, until it and all its descendants have
 * ended, and fills in @run. Exits as env(1) does if it cannot start.
 * markctl lets go of standard input, and unless it has -o of standard output.
 */
void launch(struct run *run, const struct run_options *options,
	    const char *path, char **argv);

/* Ends markctl by the signal that ended the command, so a shell sees it. */
void launch_die_alike(int number);

#endif /* MARKCTL_LAUNCH_LAUNCH_H */
