/* SPDX-License-Identifier: GPL-2.0-only */
/* The ioctls on pools. */
#ifndef MARKPOOL_POOL_IOCTL_H
#define MARKPOOL_POOL_IOCTL_H

#include "call.h"

int markpool_ioctl_create(struct markpool_call *call);
int markpool_ioctl_commit(struct markpool_call *call);
int markpool_ioctl_seal(struct markpool_call *call);
int markpool_ioctl_info(struct markpool_call *call);

#endif /* MARKPOOL_POOL_IOCTL_H */
