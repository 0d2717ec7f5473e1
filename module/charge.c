// SPDX-License-Identifier: GPL-2.0-only
/*
 * Charging pinned pages to RLIMIT_MEMLOCK, over all of a user's processes. The
 * counter is the one that io_uring and perf use, so the limit covers the sum.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>

#include "charge.h"

/**
 * markpool_charge_init() - Start an empty charge to the caller
 * @charge: Pair this with markpool_charge_destroy().
 *
 * What a privileged process pins is not counted: it would use up the limit of
 * the same user's unprivileged ones, such as root's in a container.
 */
void markpool_charge_init(struct markpool_charge *charge)
{
	bool exempt = ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK);

	charge->user = exempt ? NULL : get_uid(current_user());
	charge->nr_pages = 0;
}

/* The lowest limit that admits the request while the user's count is @used. */
static u64 charge_limit_for(const struct markpool_charge *charge,
			    unsigned long nr_pages,
			    const struct markpool_charge *replaced, u64 used)
{
	if (replaced && charge->user && replaced->user == charge->user)
		used -= replaced->nr_pages;
	return (used - charge->nr_pages + nr_pages) << PAGE_SHIFT;
}

/**
 * markpool_charge_needed() - The limit that markpool_charge_raise() would need
 * @charge: The charge.
 * @nr_pages: Its new total.
 * @replaced: A charge that it is to take the place of, or NULL.
 *
 * Return: An RLIMIT_MEMLOCK, in bytes.
 */
u64 markpool_charge_needed(const struct markpool_charge *charge,
			   unsigned long nr_pages,
			   const struct markpool_charge *replaced)
{
	if (!charge->user)
		return (u64)nr_pages << PAGE_SHIFT;
	return charge_limit_for(charge, nr_pages, replaced,
				atomic_long_read(&charge->user->locked_vm));
}

/**
 * markpool_charge_raise() - Bring a charge up to a total
 * @charge: The charge.
 * @nr_pages: The total. Nothing happens if @charge has reached it already.
 * @replaced: A charge that is not held against the caller, because it will be
 *	destroyed if @charge is kept; or NULL.
 * @needed: Receives, with -EDQUOT, the lowest limit that would have done.
 *
 * Return: 0, -EDQUOT, or -ENOMEM if the machine has not that much memory.
 */
int markpool_charge_raise(struct markpool_charge *charge,
			  unsigned long nr_pages,
			  const struct markpool_charge *replaced, u64 *needed)
{
	struct user_struct *user = charge->user;
	long used;
	u64 limit;

	if (nr_pages <= charge->nr_pages)
		return 0;
	if (nr_pages > totalram_pages())
		return -ENOMEM;

	if (user) {
		used = atomic_long_read(&user->locked_vm);
		do {
			limit = charge_limit_for(charge, nr_pages, replaced,
						 used);
			if (limit > rlimit(RLIMIT_MEMLOCK)) {
				*needed = limit;
				return -EDQUOT;
			}
		} while (!atomic_long_try_cmpxchg(&user->locked_vm, &used,
						  used + nr_pages -
							  charge->nr_pages));
	}
	charge->nr_pages = nr_pages;
	return 0;
}

/* Brings @charge down to a total of @nr_pages, if it is higher. */
void markpool_charge_lower(struct markpool_charge *charge,
			   unsigned long nr_pages)
{
	if (nr_pages >= charge->nr_pages)
		return;
	if (charge->user)
		atomic_long_sub(charge->nr_pages - nr_pages,
				&charge->user->locked_vm);
	charge->nr_pages = nr_pages;
}

/* Gives back all of @charge, and leaves it empty. */
void markpool_charge_destroy(struct markpool_charge *charge)
{
	markpool_charge_lower(charge, 0);
	free_uid(charge->user);
	charge->user = NULL;
}
