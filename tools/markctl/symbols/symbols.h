/* SPDX-License-Identifier: MIT */
/* Turns addresses into the frames and stacks of a run. */
#ifndef MARKCTL_SYMBOLS_SYMBOLS_H
#define MARKCTL_SYMBOLS_SYMBOLS_H

#include "symbols/object.h"

struct symbols;

/*
 * One serves all the processes of @run. @objects must outlast it; with NULL it
 * has a set of its own.
 */
struct symbols *symbols_new(struct run *run, struct objects *objects);
void symbols_free(struct symbols *symbols);
struct run *symbols_run(const struct symbols *symbols);

/* objects_get(), from the set that @symbols uses. */
struct object *symbols_object(struct symbols *symbols, const char *path,
			      const struct identity *identity);

/*
 * A new stack: @stack, then the frames at @offset, which is an address less the
 * load bias of @object. Where no object holds the address, pass NULL and that.
 */
uint32_t symbols_push(struct symbols *symbols, uint32_t stack,
		      struct object *object, uint64_t offset);

/*
 * The call at @offset in @object has led to @inner in @library. If that was by way
 * of a function which then made a tail call, returns @stack with that added.
 */
uint32_t symbols_push_tail_call(struct symbols *symbols, uint32_t stack,
				struct object *object, uint64_t offset,
				struct object *library, uint64_t inner);

/* @stack, then a frame that is only a name, such as "[kernel]". */
uint32_t symbols_push_label(struct symbols *symbols, uint32_t stack,
			    const char *label);

#endif /* MARKCTL_SYMBOLS_SYMBOLS_H */
