// SPDX-License-Identifier: GPL-2.0-only
/* Has pin_user_pages_remote() lost its array of VMAs? */
#include <linux/mm.h>

static inline long probe(struct mm_struct *mm)
{
	return pin_user_pages_remote(mm, 0, 0, 0, NULL, NULL);
}
