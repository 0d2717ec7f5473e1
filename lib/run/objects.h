/* SPDX-License-Identifier: MIT */
/* Tells markctl what the program loads, and finds allocators that escape us. */
#ifndef MARK_RUN_OBJECTS_H
#define MARK_RUN_OBJECTS_H

#include <mark/base.h>

/* Announces the objects so far, and from now on each that is loaded. */
void objects_start(void);

/* Catches up with the loader. */
void objects_refresh(void);

/*
 * Once the constructors are done: the name of an allocation function of the
 * program's own that does not call ours, or NULL.
 */
const char *objects_own_allocator(void);

/* The code that @from returns to is about to map @bytes of anonymous memory. */
void objects_notice_arena(size_t bytes, const void *from);

#endif /* MARK_RUN_OBJECTS_H */
