/* SPDX-License-Identifier: MIT */
/* Reading .debug_frame, which the loader leaves in an object's file. */
#ifndef MARK_UNWIND_DEBUG_FRAME_H
#define MARK_UNWIND_DEBUG_FRAME_H

#include "unwind/image.h"

/*
 * Fills in @debug from the file at @path. Leaves it empty if that is not the file
 * that @image was loaded from, or has no such section, or a compressed one.
 */
void mark_debug_frame_read(struct mark_debug_frame *debug,
			   const struct mark_image *image, const char *path);

void mark_debug_frame_free(const struct mark_debug_frame *debug);

/*
 * Lists the functions that @debug's section describes in @functions, sorted, and
 * returns their number. That is at most the section's size / MARK_SMALLEST_FDE.
 */
size_t mark_debug_frame_index(const struct mark_debug_frame *debug,
			      const struct mark_image *image,
			      struct mark_debug_function *functions);

/* A length, a link to the common entry, an address and a size. */
#define MARK_SMALLEST_FDE 24

#endif /* MARK_UNWIND_DEBUG_FRAME_H */
