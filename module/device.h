/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/markpool. */
#ifndef MARKPOOL_DEVICE_H
#define MARKPOOL_DEVICE_H

#include "call.h"

long markpool_dispatch(struct file *file, struct markpool_target *target,
		       unsigned int command, unsigned long user_arg);
int markpool_device_init(void);
void markpool_device_exit(void);

#endif /* MARKPOOL_DEVICE_H */
