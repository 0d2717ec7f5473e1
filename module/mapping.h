/* SPDX-License-Identifier: GPL-2.0-only */
/* The mappings of a pool. */
#ifndef MARKPOOL_MAPPING_H
#define MARKPOOL_MAPPING_H

#include <linux/mm.h>

#include "pool.h"

/**
 * enum markpool_range_kind - What lies in a range of a pool's addresses
 * @MARKPOOL_RANGE_MISSING: Something other than the pool, or nothing.
 * @MARKPOOL_RANGE_TRIMMED: Pages that were given back.
 * @MARKPOOL_RANGE_WRITABLE: Pages that can be written.
 * @MARKPOOL_RANGE_PROTECTED: Pages that cannot, until the next mprotect().
 * @MARKPOOL_RANGE_SEALED: Pages under the write seal.
 */
enum markpool_range_kind {
	MARKPOOL_RANGE_MISSING = 1 << 0,
	MARKPOOL_RANGE_TRIMMED = 1 << 1,
	MARKPOOL_RANGE_WRITABLE = 1 << 2,
	MARKPOOL_RANGE_PROTECTED = 1 << 3,
	MARKPOOL_RANGE_SEALED = 1 << 4,
};

/* 0 if a write seal would hold over a range of these @kinds, else the errno. */
static inline int markpool_range_may_seal(int kinds)
{
	if (kinds & MARKPOOL_RANGE_MISSING)
		return -EFAULT;
	return kinds & MARKPOOL_RANGE_WRITABLE ? -EBUSY : 0;
}

int markpool_mapping_create(struct file *file, struct vm_area_struct *vma);
struct markpool_pool *markpool_mapping_get_pool(u64 address);
void markpool_mapping_put_pool(struct markpool_pool *pool);
bool markpool_mapping_is_held(const struct vm_area_struct *vma);
int markpool_mapping_kinds(const struct markpool_pool *pool,
			   unsigned long start, unsigned long end);
int markpool_mapping_trim(const struct markpool_pool *pool,
			  unsigned long *start, unsigned long end);
int markpool_mapping_seal(const struct markpool_pool *pool);

#endif /* MARKPOOL_MAPPING_H */
