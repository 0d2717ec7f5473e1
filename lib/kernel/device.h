/* SPDX-License-Identifier: MIT */
/* The way to /dev/markpool. */
#ifndef MARK_KERNEL_DEVICE_H
#define MARK_KERNEL_DEVICE_H

#include <mark/device.h>

/*
 * One ioctl on a fresh descriptor, as programs close and overwrite any that a
 * library keeps. Fails as mark_device_open() does, or with the ioctl's negative
 * errno and a message that starts "cannot @what".
 */
int mark_device_call(unsigned long command, void *argument, const char *what);

/* Fails with the negative errno @err, as "cannot @what: ...". */
int mark_fail_errno(int err, const char *what);

/* Names RLIMIT_MEMLOCK as the cause, and @needed bytes as the cure. */
int mark_fail_memlock(const char *what, uint64_t needed);

#endif /* MARK_KERNEL_DEVICE_H */
