/* SPDX-License-Identifier: MIT */
/* Turns the frames that sensors record into a run's stacks. */
#ifndef MARKCTL_SOURCE_FRAMES_H
#define MARKCTL_SOURCE_FRAMES_H

#include <linux/markpool_profile.h>

#include "input.h"
#include "symbols/symbols.h"

/* What a frame's index stands for. */
struct code_object {
	struct object *symbols;
	bool hidden; /* whether its frames are left out, as they are markctl's */
};

/* The code that some frames are in. */
struct code {
	struct symbols *symbols;
	GArray *objects; /* of struct code_object */
	const struct image *image; /* for the code of --within; or NULL */
};

/* A stack that is being named, from its outermost frame. It starts as zeroes. */
struct frames_path {
	uint32_t stack;
	uint64_t caller; /* its last frame that is shown, or 0 */
	uint64_t entered; /* a function of --within that is yet to show, or 0 */
};

/* What a list of objects says of the file at @path. */
struct code_object code_object(struct object *symbols, const char *path);

/* By what to know the file that @record describes. */
struct identity code_identity(const struct markpool_object *record);

/* Reads a profile's object list into an array of struct code_object, or NULL. */
GArray *code_read_objects(struct symbols *symbols, struct bytes list,
			  GError **error);

/* Adds @frame to @path. Returns false if it is no frame, and so ends the stack. */
bool frames_step(const struct code *code, struct frames_path *path,
		 uint64_t frame);

/* The stack for @frames, which are innermost first. @image may be NULL. */
uint32_t frames_name(struct symbols *symbols, const struct image *image,
		     const __u64 *frames, unsigned int depth);

/* Whether one of those frames is in mark_period_wait(). It names none, so is quick. */
bool frames_in_period_wait(const struct image *image, const __u64 *frames,
			   unsigned int depth);

#endif /* MARKCTL_SOURCE_FRAMES_H */
