/* SPDX-License-Identifier: MIT */
/* Follows the entry points that an allocator such as jemalloc has of its own. */
#ifndef MARK_RUN_INTERCEPT_IMPORTS_H
#define MARK_RUN_INTERCEPT_IMPORTS_H

#include <mark/base.h>

/* Finds those that the program has. The caller must not hold the loader's lock. */
void imports_start(void);

/* Whether some of them lie in the @length bytes of code at @start. */
bool imports_follow(uintptr_t start, size_t length);

/* Makes the object whose code starts at @start call them through us. */
void imports_redirect(uintptr_t start);

/*
 * The same for every object, in a program that is not checked but that has our
 * pool. No other thread may be loading an object.
 */
void imports_redirect_all(void);

/* What takes the place of the displaced allocator's function @name, or NULL. */
void *substitute_for(const char *name);

#endif /* MARK_RUN_INTERCEPT_IMPORTS_H */
