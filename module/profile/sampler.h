/* SPDX-License-Identifier: GPL-2.0-only */
/* Samples of where the CPU time goes. */
#ifndef MARKPOOL_PROFILE_SAMPLER_H
#define MARKPOOL_PROFILE_SAMPLER_H

#include "profile.h"

int markpool_sampler_start(struct markpool_profile *profile, u32 hz, u32 nodes);
int markpool_sampler_stop(struct markpool_profile *profile);
u64 markpool_sampler_cpu_ns(struct markpool_profile *profile);

#endif /* MARKPOOL_PROFILE_SAMPLER_H */
