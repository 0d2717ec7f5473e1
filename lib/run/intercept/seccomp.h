/* SPDX-License-Identifier: MIT */
/* Whether a seccomp filter leaves the library its one system call. */
#ifndef MARK_RUN_SECCOMP_H
#define MARK_RUN_SECCOMP_H

#include <linux/filter.h>

/* The kernel has accepted @filter, or with NULL strict mode. */
void seccomp_installed(const struct sock_fprog *filter);

#endif /* MARK_RUN_SECCOMP_H */
