/* SPDX-License-Identifier: MIT */
/* Finds functions by their names, as people write those. */
#ifndef MARKCTL_SYMBOLS_LOOKUP_H
#define MARKCTL_SYMBOLS_LOOKUP_H

#include "symbols/binary.h"
#include "symbols/object.h"

/* What "[LIBRARY:]FUNCTION" or "LIBRARY+0xADDRESS" asks for. */
struct lookup {
	char *library; /* a glob, or NULL */
	char *name; /* with no blanks; NULL for an address */
	char *clue; /* see demangle_clue() */
	uint64_t address;
};

/* Returns false if @text names no function. */
bool lookup_parse(struct lookup *lookup, const char *text);

/* Whether @object is one that @lookup is to search. */
bool lookup_covers(const struct lookup *lookup, const struct object *object);

/* What it matches in @object, as struct function. */
GArray *lookup_find(const struct lookup *lookup, struct object *object);

/* How many copies of such a function are inlined in @object, as far as it says. */
unsigned int lookup_count_inlined(const struct lookup *lookup,
				  struct object *object);

/* The names in @objects that are most like it, to be freed; or "". */
char *lookup_nearest(const struct lookup *lookup, const GPtrArray *objects);

#endif /* MARKCTL_SYMBOLS_LOOKUP_H */
