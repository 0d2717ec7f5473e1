/* SPDX-License-Identifier: MIT */
/* What DWARF knows of an address: its line, and the calls inlined there. */
#ifndef MARKCTL_SYMBOLS_SOURCE_H
#define MARKCTL_SYMBOLS_SOURCE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/* Deeper inlining is shown as part of the function at this depth. */
#define MAX_PLACES 48

/* Each string lasts as long as the Dwarf, and may be NULL. */
struct place {
	const char *function; /* mangled, where it can be */
	const char *file;
	const char *directory; /* what a relative @file starts from */
	unsigned int line;
	/* In Rust, 1 + the number of the closure that it is, or that it drops. */
	unsigned int closure;
};

struct source;

struct source *source_new(Dwarf *dwarf, Dwarf_Addr bias);
void source_free(struct source *source);

/*
 * Fills in the function that holds @address, then each call that is inlined
 * into it there. Returns how many places that is, which is at least 1.
 */
size_t source_find(struct source *source, uint64_t address,
		   struct place places[MAX_PLACES]);

/*
 * An address within the one tail call that the function at @entry makes of @callee,
 * which is a symbol. It is 0 if there is none, or if there are several.
 */
uint64_t source_find_tail_call(struct source *source, uint64_t entry,
			       const char *callee);

/* How many inlined calls there are of the functions whose names are @wanted. */
unsigned int source_count_inlined(struct source *source,
				  bool (*wanted)(const char *name,
						 const void *data),
				  const void *data);

#endif /* MARKCTL_SYMBOLS_SOURCE_H */
