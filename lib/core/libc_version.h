/* SPDX-License-Identifier: MIT */
/* Compiled before all else, so that an unfit C library gives this one error. */
#include <limits.h>

#ifndef __GLIBC__
#error "markpool needs glibc, and this compiler uses another C library"
#elif !__GLIBC_PREREQ(2, 34)
#error "markpool needs glibc 2.34 or later, as in Debian 12, Ubuntu 22.04 or RHEL 9"
#endif
