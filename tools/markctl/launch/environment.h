/* SPDX-License-Identifier: MIT */
/* The environment that puts a program, and all that it starts, in our charge. */
#ifndef MARKCTL_LAUNCH_ENVIRONMENT_H
#define MARKCTL_LAUNCH_ENVIRONMENT_H

#include "monitor/options.h"

/* The value of LD_PRELOAD, to be freed. Quits if our libraries are missing. */
char *environment_preload(bool pin);

/* Returns markctl's environment with @preload and @board added, for g_strfreev(). */
char **environment_new(const struct run_options *options, const char *preload,
		       const char *board);

#endif /* MARKCTL_LAUNCH_ENVIRONMENT_H */
