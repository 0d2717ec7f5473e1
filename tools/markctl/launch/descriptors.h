/* SPDX-License-Identifier: MIT */
/* Keeps markctl from holding open what it has inherited for the command. */
#ifndef MARKCTL_LAUNCH_DESCRIPTORS_H
#define MARKCTL_LAUNCH_DESCRIPTORS_H

#include <stdbool.h>

/* Keeps descriptors of ours out of the places of closed standard streams. */
void descriptors_fill_streams(void);

/* Gives up standard error if it is a client's connection, as under inetd. */
void descriptors_spare_client(void);

/*
 * Closes the inherited descriptors, so that a pipe, a socket or a lock closes when
 * the command closes it. Standard error stays, and so does a descriptor for the
 * file at @output, which may be NULL. Returns whether there is such a descriptor.
 */
bool descriptors_release(const char *output);

#endif /* MARKCTL_LAUNCH_DESCRIPTORS_H */
