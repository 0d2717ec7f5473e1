/* SPDX-License-Identifier: MIT */
/* Tells a signal that was for markctl alone from one that was for all. */
#ifndef MARKCTL_RUN_WITNESS_H
#define MARKCTL_RUN_WITNESS_H

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

/* A child that no wait for any child sees. */
struct witness {
	pid_t pid;
	int socket;
};

/* The caller has blocked all signals. If this fails, the witness sees none. */
struct witness witness_start(void);

/*
 * Whether the same sender has sent it the same signal. If @patient, it allows
 * for one that goes from process to process.
 */
bool witness_saw(const struct witness *witness,
		 const struct signalfd_siginfo *info, bool patient);

void witness_stop(const struct witness *witness);

#endif /* MARKCTL_RUN_WITNESS_H */
