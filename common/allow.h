/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* Whether a stack is allowed: one source for the module and the preload. */
#ifndef MARKPOOL_ALLOW_H
#define MARKPOOL_ALLOW_H

#include <linux/markpool_monitor.h>

/* The file that includes this one defines it. Returns 0 if it cannot read. */
static inline int markpool_range_read(const struct markpool_view *view,
				      __u32 index,
				      struct markpool_range *range);

/* The kinds of the range that holds @frame, or 0. */
static inline __u32 markpool_frame_allows(const struct markpool_view *view,
					  __u64 frame)
{
	__u32 low = 0, high = view->nr_ranges;

	while (low < high) {
		__u32 middle = low + (high - low) / 2;
		struct markpool_range range;

		if (!markpool_range_read(view, middle, &range))
			return 0;
		if (frame < range.frame)
			high = middle;
		else if (frame - range.frame >= range.length)
			low = middle + 1;
		else
			return range.kinds;
	}
	return 0;
}

/* Whether any of @frames, which are innermost first, allows events of @kind. */
static inline int markpool_stack_allows(const struct markpool_view *view,
					const __u64 *frames, unsigned int depth,
					unsigned int kind)
{
	for (unsigned int i = 0; view->nr_ranges && i < depth; i++) {
		__u32 kinds = markpool_frame_allows(view, frames[i]);

		if ((kinds & 1U << kind) &&
		    (!i || !(kinds & MARKPOOL_RANGE_INNERMOST)))
			return 1;
	}
	return 0;
}

#endif /* MARKPOOL_ALLOW_H */
