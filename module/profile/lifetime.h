/* SPDX-License-Identifier: GPL-2.0-only */
/* How a profile begins, outlives its process, and goes. */
#ifndef MARKPOOL_PROFILE_LIFETIME_H
#define MARKPOOL_PROFILE_LIFETIME_H

#include "profile.h"

struct markpool_target;

struct markpool_profile *
markpool_profile_foreign(struct markpool_target *target);
void markpool_profile_destroy_foreign(struct markpool_profile *profile);
struct markpool_profile *markpool_profile_lock(struct markpool_target *target,
					       bool create);

static inline void markpool_profile_unlock(struct markpool_profile *profile)
{
	if (profile->process)
		markpool_process_unlock(profile->process);
	else
		mutex_unlock(profile->guard);
}

int markpool_profiles_init(void);
void markpool_profiles_exit(void);

#endif /* MARKPOOL_PROFILE_LIFETIME_H */
