// SPDX-License-Identifier: GPL-2.0-only
/* Does kobj_type.get_ownership() take a const kobject? */
#include <linux/kobject.h>

static inline void probe(const struct kobj_type *type,
			 const struct kobject *kobj)
{
	type->get_ownership(kobj, NULL, NULL);
}
