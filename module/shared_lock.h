/* SPDX-License-Identifier: GPL-2.0-only */
/* Locking a process's shared mappings, for the process seal. */
#ifndef MARKPOOL_SHARED_LOCK_H
#define MARKPOOL_SHARED_LOCK_H

#include <linux/mm_types.h>

long markpool_shared_count(struct mm_struct *mm, unsigned long start,
			   unsigned long end);
u64 markpool_shared_needed(const struct mm_struct *mm, unsigned long nr_pages);
int markpool_shared_admit(u64 needed);
int markpool_shared_lock(struct mm_struct *mm, unsigned long start,
			 unsigned long end, u64 *needed);

#endif /* MARKPOOL_SHARED_LOCK_H */
