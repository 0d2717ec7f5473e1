/* SPDX-License-Identifier: MIT */
/* Runs the command so that its caller hardly knows that markctl is between. */
#ifndef MARKCTL_LAUNCH_LAUNCH_H
#define MARKCTL_LAUNCH_LAUNCH_H

#include "source/processes.h"

/* Keeps descriptors of ours out of the places of closed standard streams. */
void launch_prepare(void);

/*
 * Runs @argv, whose program is at @path, until it and all its descendants have
 * ended, and notes in @run how it did. Exits as env(1) does if it cannot start.
 * markctl lets go of standard input, and unless @keep_output of standard output.
 */
void launch(struct run *run, struct family *family, const char *path,
	    char **argv, char **environment, bool keep_output);

/* Ends markctl by the signal that ended the command, so a shell sees it. */
void launch_die_alike(int number);

#endif /* MARKCTL_LAUNCH_LAUNCH_H */
