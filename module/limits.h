/* SPDX-License-Identifier: GPL-2.0-only */
/* Every bound on what a user can make the module hold or do. */
#ifndef MARKPOOL_LIMITS_H
#define MARKPOOL_LIMITS_H

/* The size field of an ioctl: its unknown tail has to be read. */
#define MARKPOOL_IOCTL_SIZE_MAX 4096

/* Pools of one user, counting those that live on only as a child's copy. */
#define MARKPOOL_USER_POOLS_MAX 16384

#endif /* MARKPOOL_LIMITS_H */
