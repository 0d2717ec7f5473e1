/* SPDX-License-Identifier: GPL-2.0-only */
/* Charging pinned pages to RLIMIT_MEMLOCK, over all of a user's processes. */
#ifndef MARKPOOL_CHARGE_H
#define MARKPOOL_CHARGE_H

#include <linux/types.h>

/**
 * struct markpool_charge - Pages that count against one user
 * @user: Who pays, or NULL for a holder of CAP_IPC_LOCK.
 * @nr_pages: How many.
 *
 * All zeroes is an empty charge. Its holder serialises the calls on it.
 */
struct markpool_charge {
	struct user_struct *user;
	unsigned long nr_pages;
};

void markpool_charge_init(struct markpool_charge *charge);
int markpool_charge_raise(struct markpool_charge *charge,
			  unsigned long nr_pages,
			  const struct markpool_charge *replaced, u64 *needed);
u64 markpool_charge_needed(const struct markpool_charge *charge,
			   unsigned long nr_pages,
			   const struct markpool_charge *replaced);
void markpool_charge_lower(struct markpool_charge *charge,
			   unsigned long nr_pages);
void markpool_charge_destroy(struct markpool_charge *charge);

#endif /* MARKPOOL_CHARGE_H */
