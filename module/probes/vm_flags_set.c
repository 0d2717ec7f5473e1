// SPDX-License-Identifier: GPL-2.0-only
/* Is a VMA's flags word changed through helpers? */
#include <linux/mm.h>

static inline void probe(struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_IO);
}
