/* SPDX-License-Identifier: MIT */
/* Groups a loop's overruns by their cause, and keeps the worst of each whole. */
#ifndef MARKCTL_CYCLES_KEEPER_H
#define MARKCTL_CYCLES_KEEPER_H

#include "cycles/lap.h"

struct verdict_on_lap {
	bool overran;
	uint16_t signal; /* which excuses that, if it began a shutdown; or 0 */
	uint64_t periods; /* as in struct cycle */
	uint64_t usual_ns; /* for how long the loop's cycles usually compute */
};

struct keeper;

struct keeper *keeper_new(const struct cycles_host *host,
			  struct catalog *catalog,
			  const struct history *history);
void keeper_free(struct keeper *keeper);

/* Returns whether @lap is now kept whole; for an overrun, as the first of its cause. */
bool keeper_offer(struct keeper *keeper, const struct lap *lap,
		  const struct verdict_on_lap *verdict);

/*
 * Moves to @kept what struct loop has there. Returns how many overruns count after
 * all, as their process outlived the signal that would have excused them.
 */
uint64_t keeper_close(struct keeper *keeper, GArray *kept);

#endif /* MARKCTL_CYCLES_KEEPER_H */
