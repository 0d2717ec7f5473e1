/* SPDX-License-Identifier: GPL-2.0-only */
/* The objects that a process has loaded, and their unwind tables. */
#ifndef MARKPOOL_PROFILE_OBJECTS_H
#define MARKPOOL_PROFILE_OBJECTS_H

#include "profile.h"

int markpool_objects_init(struct markpool_profile *profile);
int markpool_objects_add(struct markpool_profile *profile,
			 const struct markpool_object_add *add);
int markpool_objects_place(struct markpool_profile *profile, u32 index,
			   u64 start);
void markpool_objects_drop_tables(struct markpool_profile *profile);

#endif /* MARKPOOL_PROFILE_OBJECTS_H */
