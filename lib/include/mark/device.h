/* SPDX-License-Identifier: MIT */
/* The way to /dev/markpool, for programs that issue its ioctls themselves. */
#ifndef MARK_DEVICE_H
#define MARK_DEVICE_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/**
 * mark_device_open() - Open the module's device, and check its version
 *
 * Obeys MARK_BACKEND. The descriptor closes on exec, and is the caller's to
 * close.
 *
 * Return: The descriptor, or a negative errno with the cause and the cure in
 * mark_last_error():
 *
 * * -ENODEV: MARK_BACKEND is "user", or is "auto" and there is no device. Only
 *   this error means that the caller may go on without the module.
 * * -ENOENT: MARK_BACKEND is "kernel", and there is no device.
 * * -EACCES: The user may not open the device.
 * * -EPROTO: The module is from a release with another interface.
 */
int mark_device_open(void);

MARK_END_DECLS

#endif /* MARK_DEVICE_H */
