/* SPDX-License-Identifier: MIT */
/* The markctl that runs beside a command, and is not its parent. */
#ifndef MARKCTL_LAUNCH_COMPANION_H
#define MARKCTL_LAUNCH_COMPANION_H

#include "launch/job.h"

/* Tends @job until the pidfd @command and all its descendants have ended. */
void companion_follow(struct job *job, int command);

#endif /* MARKCTL_LAUNCH_COMPANION_H */
