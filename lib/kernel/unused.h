/* SPDX-License-Identifier: MIT */
/* Keeping fork() from copying the part of a pinned pool that was never used. */
#ifndef MARK_KERNEL_UNUSED_H
#define MARK_KERNEL_UNUSED_H

#include "kernel/region.h"

/* The bytes from @start up to @end. */
struct mark_range {
	uintptr_t start;
	uintptr_t end;
};

/* Tells which part of @region holds nothing. It takes no lock. */
typedef struct mark_range mark_unused_finder(const struct mark_region *region);

/* @region must stay where it is until it is destroyed. */
void mark_unused_track(struct mark_region *region, mark_unused_finder *find);
void mark_unused_forget(const struct mark_region *region);

/*
 * Fork handlers. The child has nothing mapped there until the last has run, so no
 * other handler may run between them and the system call.
 */
void mark_unused_withhold(void);
void mark_unused_in_parent(void);
void mark_unused_in_child(void);

#endif /* MARK_KERNEL_UNUSED_H */
