// SPDX-License-Identifier: GPL-2.0-only
/* Does bin_attribute.read() take a const attribute? */
#include <linux/sysfs.h>

static inline void probe(const struct bin_attribute *attr)
{
	attr->read(NULL, NULL, attr, NULL, 0, 0);
}
