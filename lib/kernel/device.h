/* SPDX-License-Identifier: MIT */
/* The way to /dev/markpool. */
#ifndef MARK_KERNEL_DEVICE_H
#define MARK_KERNEL_DEVICE_H

#include <mark/base.h>

/*
 * Opens the device and checks its interface version. Programs close and
 * overwrite descriptors, so close this one before returning to the program.
 *
 * Returns the descriptor, or a negative errno with the cause and the cure in
 * mark_last_error(). -ENODEV alone allows the caller to go on without the
 * module: MARK_BACKEND is "user", or is "auto" and there is no device.
 */
int mark_device_open(void);

/*
 * One ioctl on a fresh descriptor. Fails as mark_device_open() does, or with
 * the ioctl's negative errno and a message that starts "cannot @what".
 */
int mark_device_call(unsigned long command, void *argument, const char *what);

/* Fails with the negative errno @err, as "cannot @what: ...". */
int mark_fail_errno(int err, const char *what);

/* Names RLIMIT_MEMLOCK as the cause, and @needed bytes as the cure. */
int mark_fail_memlock(const char *what, uint64_t needed);

#endif /* MARK_KERNEL_DEVICE_H */
