/* SPDX-License-Identifier: GPL-2.0-only */
/* Following the members of monitors through fork, exec and exit. */
#ifndef MARKPOOL_MONITOR_LIFECYCLE_H
#define MARKPOOL_MONITOR_LIFECYCLE_H

int markpool_lifecycle_get(void);
void markpool_lifecycle_put(void);

#endif /* MARKPOOL_MONITOR_LIFECYCLE_H */
