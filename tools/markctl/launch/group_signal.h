/* SPDX-License-Identifier: MIT */
/* Tells a signal that was for markctl alone from one that was for all. */
#ifndef MARKCTL_LAUNCH_GROUP_SIGNAL_H
#define MARKCTL_LAUNCH_GROUP_SIGNAL_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "monitor/board.h"

/* The witness is a child from fork_hidden(), which is asked through @socket. */
struct group_signal {
	pid_t pid;
	int socket;
};

/* The caller has blocked all signals. If this fails, the witness sees none. */
struct group_signal group_signal_start(pid_t command,
				       const struct board *board);

/*
 * Returns whether the witness got the same signal from the same sender. If
 * @patient, it waits a little, in case the sender signals one process after
 * another.
 */
bool group_signal_saw(const struct group_signal *witness,
		      const struct signalfd_siginfo *info, bool patient);

void group_signal_stop(const struct group_signal *witness);

#endif /* MARKCTL_LAUNCH_GROUP_SIGNAL_H */
