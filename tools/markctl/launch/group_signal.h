/* SPDX-License-Identifier: MIT */
/* Tells a signal that was for markctl alone from one that was for all. */
#ifndef MARKCTL_LAUNCH_GROUP_SIGNAL_H
#define MARKCTL_LAUNCH_GROUP_SIGNAL_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "monitor/board.h"

/* A child that no wait for any child sees. */
struct group_signal {
	pid_t pid;
	int socket;
};

/* The caller has blocked all signals. If this fails, the witness sees none. */
struct group_signal group_signal_start(pid_t command,
				       const struct board *board);

/*
 * Whether the same sender has sent it the same signal. If @patient, it allows
 * for one that goes from process to process.
 */
bool group_signal_saw(const struct group_signal *witness,
		      const struct signalfd_siginfo *info, bool patient);

void group_signal_stop(const struct group_signal *witness);

#endif /* MARKCTL_LAUNCH_GROUP_SIGNAL_H */
