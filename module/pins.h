/* SPDX-License-Identifier: GPL-2.0-only */
/* A set of long-term pins on a process's pages. */
#ifndef MARKPOOL_PINS_H
#define MARKPOOL_PINS_H

#include <linux/list.h>
#include <linux/mm_types.h>

/**
 * struct markpool_pins - Pinned pages, by the address that each had
 * @batches: The pages.
 * @nr_pages: How many there are.
 * @weight: How many pages they keep from being freed or moved. It exceeds
 *	@nr_pages where only part of a large folio is in the set.
 * @last_large: The large folio that was last added to @weight.
 *
 * Its holder serialises the calls on it, and charges the user for @weight.
 */
struct markpool_pins {
	struct list_head batches;
	unsigned long nr_pages;
	unsigned long weight;
	const struct folio *last_large;
};

void markpool_pins_init(struct markpool_pins *pins);
bool markpool_page_is_resident(struct mm_struct *mm, unsigned long address);
long markpool_pins_add(struct markpool_pins *pins, struct mm_struct *mm,
		       unsigned long start, unsigned long end, bool read_only);
void markpool_pins_drop(struct markpool_pins *pins, unsigned long start,
			unsigned long end);
void markpool_pins_move(struct markpool_pins *to, struct markpool_pins *from);
void markpool_pins_clear(struct markpool_pins *pins);

#endif /* MARKPOOL_PINS_H */
