/* SPDX-License-Identifier: MIT */
/* Turns the frames that sensors record into a run's stacks. */
#ifndef MARKCTL_SOURCE_FRAMES_H
#define MARKCTL_SOURCE_FRAMES_H

#include <linux/markpool_profile.h>

#include "input.h"
#include "symbols/symbols.h"

/* An object in a list, to which frames refer by its index. */
struct code_object {
	struct object *symbols;
	bool hidden; /* whether its frames are left out, as they are markctl's */
};

/* The code that some frames are in. */
struct code {
	struct symbols *symbols;
	GArray *objects; /* of struct code_object */
	/* The rest is for a program that markctl watched, and NULL for a profile. */
	const struct image *image;
	/* Returns @frame as a place in an object's file, if it has one. */
	uint64_t (*resolve)(const struct image *image, uint64_t frame);
	/* Returns the function of --within whose stub @frame is in, or 0. */
	uint64_t (*stub_function)(const struct image *image, uint64_t frame);
};

/* A stack that is being named, from its outermost frame. It starts as zeroes. */
struct frames_path {
	uint32_t stack;
	uint64_t caller; /* its last frame that is shown, or 0 */
	uint64_t entered; /* a function of --within that is yet to show, or 0 */
};

/* Makes the list entry for @symbols, which was loaded from @path. */
struct code_object code_object(struct object *symbols, const char *path);

/* The identity of the file that @record describes. */
struct identity code_identity(const struct markpool_object *record);

/* Reads a profile's object list into an array of struct code_object, or NULL. */
GArray *code_read_objects(struct symbols *symbols, struct bytes list,
			  GError **error);

/* The object that @frame is in, or one that is all zeroes. */
struct code_object code_object_of(const struct code *code, uint64_t frame);

/* Adds @frame to @path. Returns false if it is no frame, and so ends the stack. */
bool frames_step(const struct code *code, struct frames_path *path,
		 uint64_t frame);

#endif /* MARKCTL_SOURCE_FRAMES_H */
