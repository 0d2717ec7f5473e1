/* SPDX-License-Identifier: MIT */
/* Whose code a frame is, by its function, its source and its object's path. */
#ifndef MARKCTL_SYMBOLS_OWNER_H
#define MARKCTL_SYMBOLS_OWNER_H

#include "model.h"

/* In the order of how likely a reader is to be able to change the code. */
enum owner {
	OWNER_MARKPOOL,
	OWNER_RUNTIME, /* a language's own library, with its headers */
	OWNER_LIBRARY, /* one that was installed, or that the build fetched */
	OWNER_PROGRAM,
};

/* @frame is one of a run's. */
enum owner frame_owner(const struct frame *frame);

/* Whether @path is part of the C or C++ runtime, or of markpool. */
bool library_is_runtime(const char *path);

/* @path and its last part. libfoo.so.1.2 also goes by libfoo.so.1 and libfoo.so. */
GStrv library_names(const char *path);

/* The part of @stack that ends in the frame that its author would look at. */
uint32_t stack_own_part(const struct run *run, uint32_t stack);

#endif /* MARKCTL_SYMBOLS_OWNER_H */
