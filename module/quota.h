/* SPDX-License-Identifier: GPL-2.0-only */
/* Per-user bounds on the kernel objects that RLIMIT_MEMLOCK does not cover. */
#ifndef MARKPOOL_QUOTA_H
#define MARKPOOL_QUOTA_H

#include <linux/uidgid.h>

/* Each has its limit in the table in quota.c. Root has the same limits. */
enum markpool_resource {
	MARKPOOL_RESOURCE_POOLS,
	MARKPOOL_RESOURCE_PROFILE_BYTES,
	MARKPOOL_RESOURCE_RECORDERS,
	MARKPOOL_NR_RESOURCES
};

int markpool_quota_take(kuid_t uid, enum markpool_resource resource,
			unsigned long amount);
void markpool_quota_return(kuid_t uid, enum markpool_resource resource,
			   unsigned long amount);

#endif /* MARKPOOL_QUOTA_H */
