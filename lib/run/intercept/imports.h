/* SPDX-License-Identifier: MIT */
/* Follows the entry points that an allocator such as jemalloc has of its own. */
#ifndef MARK_RUN_INTERCEPT_IMPORTS_H
#define MARK_RUN_INTERCEPT_IMPORTS_H

#include <mark/base.h>

/* Finds those that the program has. It must not hold the loader's lock. */
void imports_start(void);

/* Whether some of them lie in the @length bytes of code at @start. */
bool imports_follow(uintptr_t start, size_t length);

/* Makes the object whose code starts at @start call them by way of us. */
void imports_redirect(uintptr_t start);

#endif /* MARK_RUN_INTERCEPT_IMPORTS_H */
