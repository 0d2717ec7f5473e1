/* SPDX-License-Identifier: MIT */
/* The environment that puts a program, and all that it starts, in our charge. */
#ifndef MARKCTL_LAUNCH_ENVIRONMENT_H
#define MARKCTL_LAUNCH_ENVIRONMENT_H

#include "cmd/options.h"

/* Ours, with what makes a program report to @channel. Free with g_strfreev(). */
char **run_environment(const struct run_options *options, const char *channel);

#endif /* MARKCTL_LAUNCH_ENVIRONMENT_H */
