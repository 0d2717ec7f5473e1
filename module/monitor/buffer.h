/* SPDX-License-Identifier: GPL-2.0-only */
/* Pages at consecutive kernel addresses, within a user's quota. */
#ifndef MARKPOOL_MONITOR_BUFFER_H
#define MARKPOOL_MONITOR_BUFFER_H

#include <linux/mm_types.h>
#include <linux/uidgid.h>

/**
 * struct markpool_buffer - Memory that an event's handler can always reach
 * @base: Its kernel address.
 * @pages: Its pages.
 * @nr_pages: How many of those it has so far.
 * @bytes: What it counts for in the quota: whole pages.
 * @uid: Whose quota that is.
 * @pinned: The pages are the user's own.
 *
 * All zeroes is an empty buffer. Destroy one even if filling it failed.
 */
struct markpool_buffer {
	void *base;
	struct page **pages;
	unsigned int nr_pages;
	size_t bytes;
	kuid_t uid;
	bool pinned;
};

int markpool_buffer_alloc(struct markpool_buffer *buffer, size_t bytes);
int markpool_buffer_pin(struct markpool_buffer *buffer, u64 address,
			size_t bytes);
int markpool_buffer_share(struct markpool_buffer *buffer,
			  struct vm_area_struct *vma);
void markpool_buffer_destroy(struct markpool_buffer *buffer);

#endif /* MARKPOOL_MONITOR_BUFFER_H */
