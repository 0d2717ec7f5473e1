/* SPDX-License-Identifier: GPL-2.0-only */
/* The profiler's ioctls. */
#ifndef MARKPOOL_PROFILE_IOCTL_H
#define MARKPOOL_PROFILE_IOCTL_H

#include <linux/markpool_profile.h>

#include "../call.h"

int markpool_ioctl_profile_start(struct markpool_call *call);
int markpool_ioctl_profile_stop(struct markpool_call *call);
int markpool_ioctl_profile_read(struct markpool_call *call);
int markpool_ioctl_object_add(struct markpool_call *call);
int markpool_ioctl_object_place(struct markpool_call *call);
int markpool_ioctl_watch(struct markpool_call *call);

#endif /* MARKPOOL_PROFILE_IOCTL_H */
