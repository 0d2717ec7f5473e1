/* SPDX-License-Identifier: MIT */
/*
 * Keeps one copy of each stack and name that cycles refer to, in bounded memory.
 * Until the run ends, a stack in a struct loop is a number from here; 0 is none.
 */
#ifndef MARKCTL_CYCLES_CATALOG_H
#define MARKCTL_CYCLES_CATALOG_H

#include "cycles/history.h"
#include "model.h"

/*
 * How full the catalog may be, and still take a new stack for some purpose. So
 * days of samples cannot crowd out the stacks of an overrun.
 */
enum catalog_room {
	ROOM_FOR_USUAL_SAMPLES = 1 << 13,
	ROOM_FOR_SAMPLES = 1 << 15,
	ROOM_FOR_ALL = 1 << 16,
};

struct raw_stack {
	uint32_t source; /* the id of the image whose objects it names */
	uint32_t depth;
	__u64 frames[]; /* innermost first */
};

struct catalog;

/* Its texts are @run's. */
struct catalog *catalog_new(struct run *run);
void catalog_free(struct catalog *catalog);

/* The number of the stack that follows the entry at @position. */
uint32_t catalog_stack(struct catalog *catalog, const struct history *history,
		       uint64_t position, enum catalog_room room);

/* The same for a sleep or a scope, which may leave out a stack that it had before. */
uint32_t catalog_site(struct catalog *catalog, const struct history *history,
		      uint64_t position);

/* NULL for number 0. */
const struct raw_stack *catalog_get(const struct catalog *catalog,
				    uint32_t number);

/* The text at @name, which ends at a NUL or after @size bytes; NULL if empty. */
const char *catalog_name(struct catalog *catalog, const char *name,
			 size_t size);

/* The name of a system call; NULL for none. */
const char *catalog_call(struct catalog *catalog, uint16_t number);

struct task catalog_task(struct catalog *catalog,
			 const struct markpool_task *task);

#endif /* MARKCTL_CYCLES_CATALOG_H */
