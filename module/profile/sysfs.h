/* SPDX-License-Identifier: GPL-2.0-only */
/* The profile/ directory of a process in sysfs. */
#ifndef MARKPOOL_PROFILE_SYSFS_H
#define MARKPOOL_PROFILE_SYSFS_H

#include "profile.h"

int markpool_profile_show(struct markpool_profile *profile);
void markpool_profile_hide(struct markpool_profile *profile);

#endif /* MARKPOOL_PROFILE_SYSFS_H */
