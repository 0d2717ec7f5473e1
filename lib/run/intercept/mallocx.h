/* SPDX-License-Identifier: MIT */
/* jemalloc's own entry points, made of the standard ones. */
#ifndef MARK_RUN_MALLOCX_H
#define MARK_RUN_MALLOCX_H

typedef void any_function(void);

/* What stands in for jemalloc's function @name, or NULL. */
any_function *mallocx_substitute(const char *name);

#endif /* MARK_RUN_MALLOCX_H */
