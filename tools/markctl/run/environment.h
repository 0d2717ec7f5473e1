/* SPDX-License-Identifier: MIT */
/* The environment that puts a program, and all that it starts, in our charge. */
#ifndef MARKCTL_RUN_ENVIRONMENT_H
#define MARKCTL_RUN_ENVIRONMENT_H

#include "options.h"

/* Ours, with what makes a program report to @channel. Free with g_strfreev(). */
char **run_environment(const struct run_options *options, const char *channel);

#endif /* MARKCTL_RUN_ENVIRONMENT_H */
