/* SPDX-License-Identifier: GPL-2.0-only */
/* Who holds the lock that the current thread waits for. */
#ifndef MARKPOOL_MONITOR_HOLDER_H
#define MARKPOOL_MONITOR_HOLDER_H

#include <linux/pid_namespace.h>

u32 markpool_find_holder(struct pid_namespace *pid_ns);

#endif /* MARKPOOL_MONITOR_HOLDER_H */
