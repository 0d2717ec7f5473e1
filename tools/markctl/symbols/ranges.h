/* SPDX-License-Identifier: MIT */
/*
 * Address ranges for binary search. libdw scans a whole symbol table or unit
 * for each address, which is too slow for a profile.
 */
#ifndef MARKCTL_SYMBOLS_RANGES_H
#define MARKCTL_SYMBOLS_RANGES_H

#include <glib.h>
#include <stdint.h>

struct range {
	uint64_t start;
	uint64_t end;
	uint64_t value;
	/* Of ranges with one start, the lowest rank is kept. */
	uint32_t rank;
};

GArray *ranges_new(void);

/* Call it after the last range is appended, and before the first search. */
void ranges_sort(GArray *ranges);

/* The range that starts last at or before @address, if it holds it. */
const struct range *ranges_find(const GArray *ranges, uint64_t address);

#endif /* MARKCTL_SYMBOLS_RANGES_H */
