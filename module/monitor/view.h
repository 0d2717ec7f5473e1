/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading what a monitored thread keeps in its own memory. Every function needs
 * interrupts and page faults off, and trusts nothing that it reads.
 */
#ifndef MARKPOOL_MONITOR_VIEW_H
#define MARKPOOL_MONITOR_VIEW_H

#include <linux/markpool_monitor.h>
#include <common/codemap.h>

/**
 * struct markpool_hints - Where earlier searches of a code map ended
 * @objects: An index of an object, by MARKPOOL_HINT().
 * @rows: An index of a row, by the address.
 *
 * A hint is checked at each use, so processes with different maps can share them.
 */
struct markpool_hints {
	u16 objects[MARKPOOL_OBJECT_HINTS];
	u32 rows[MARKPOOL_SITES];
};

bool markpool_local_read(struct markpool_local *local, s64 offset);
bool markpool_view_read(struct markpool_view *view, u64 address);
unsigned int markpool_view_unwind(const struct markpool_view *view,
				  struct markpool_hints *hints, u64 *frames,
				  unsigned int max);
bool markpool_view_allows(const struct markpool_view *view, const u64 *frames,
			  unsigned int depth, enum markpool_event_kind kind);

#endif /* MARKPOOL_MONITOR_VIEW_H */
