/* SPDX-License-Identifier: MIT */
/*
 * What an object's symbols tell while the run lasts, with no debug information read:
 * above all, the ways in which it can get memory without calling malloc().
 */
#ifndef MARKCTL_SYMBOLS_TRAITS_H
#define MARKCTL_SYMBOLS_TRAITS_H

#include "symbols/object.h"

/* Each string is static. NULL and 0 mean that the object has no such thing. */
struct traits {
	/* Such as "the Go runtime": one that cannot be switched to malloc(). */
	const char *runtime;
	/* It has a copy of libmark, and is not libmark.so. */
	bool own_libmark;
	/* An allocator's entry point that it defines, such as "mallocx". */
	const char *allocator;
	/* The program's own malloc() and operator new, as its file counts. */
	uint64_t own_malloc, own_new;
	/* An allocator's entry point that it imports, and no sensor follows. */
	const char *unfollowed;
	/* It has a MARK_RT_SCOPE. */
	bool has_scopes;
	/* Where its mark_period_wait() starts, and how long that is. */
	uint64_t period_wait, period_wait_size;
};

/*
 * Reads the object's file, once. The result lasts as @object does. If there is
 * no file to read, it is empty, and a later call tries again.
 */
const struct traits *object_traits(struct object *object, bool is_program);

#endif /* MARKCTL_SYMBOLS_TRAITS_H */
