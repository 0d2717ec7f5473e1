/* SPDX-License-Identifier: MIT */
/* What the parts of libmark-profile need of each other. */
#ifndef MARK_PROFILE_PROFILE_H
#define MARK_PROFILE_PROFILE_H

#include <mark/profile.h>

/* Reads the environment and starts as it says. Later calls do nothing. */
void mark_profile_begin(void);

/* Fixes the name of the file that exit writes. */
void mark_profile_choose_file(void);

/* Writes that file, if there is to be one. */
void mark_profile_save_at_exit(void);

#endif /* MARK_PROFILE_PROFILE_H */
