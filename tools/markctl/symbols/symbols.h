/* SPDX-License-Identifier: MIT */
/* Turns addresses into the frames and stacks of a run. */
#ifndef MARKCTL_SYMBOLS_SYMBOLS_H
#define MARKCTL_SYMBOLS_SYMBOLS_H

#include "model.h"

struct symbols;

/* A program or library, wherever it was loaded. It lasts as its symbols do. */
struct object;

/* One serves all the processes of @run, so that each file is read once. */
struct symbols *symbols_new(struct run *run);
void symbols_free(struct symbols *symbols);
struct run *symbols_run(const struct symbols *symbols);

/* How to tell that a file is the one that was loaded. */
struct identity {
	uint64_t code_end; /* the test for a file that has no build id */
	uint64_t build_id_size;
	uint8_t build_id[32]; /* a longer one is cut; zeroes follow a shorter */
};

/*
 * The file that was at @path. It is opened when first needed. If it has changed
 * or gone, its frames get no names and the run gets a note.
 */
struct object *symbols_object(struct symbols *symbols, const char *path,
			      const struct identity *identity);

/*
 * A new stack: @stack, then the frames at @offset, which is an address less the
 * load bias of @object. Where no object holds the address, pass NULL and that.
 */
uint32_t symbols_push(struct symbols *symbols, uint32_t stack,
		      struct object *object, uint64_t offset);

/* @stack, then a frame that is only a name, such as "[kernel]". */
uint32_t symbols_push_label(struct symbols *symbols, uint32_t stack,
			    const char *label);

#endif /* MARKCTL_SYMBOLS_SYMBOLS_H */
