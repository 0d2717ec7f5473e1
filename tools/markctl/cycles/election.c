// SPDX-License-Identifier: MIT
/* Chooses, among a thread's sleeps, the place that sets its pace. */
#include "cycles/election.h"

/* Fewer sleeps than this at one place do not show a loop. */
#define FEWEST_SLEEPS 3

struct candidate {
	const struct rest *first;
	uint64_t count;
	uint64_t slept_ns;
};

static GHashTable *count_votes(const GArray *rests, bool uninterruptible)
{
	GHashTable *candidates =
		g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for_each_item(const struct rest, rest, rests) {
		void *site = GUINT_TO_POINTER(rest->who.site);
		struct candidate *candidate;

		if (rest->uninterruptible != uninterruptible)
			continue;
		candidate = g_hash_table_lookup(candidates, site);
		if (!candidate) {
			candidate = g_new0(struct candidate, 1);
			candidate->first = rest;
			g_hash_table_insert(candidates, site, candidate);
		}
		candidate->count++;
		candidate->slept_ns += rest_ns(rest);
	}
	return candidates;
}

/* Of places that come about as often as any, the one that sleeps longest wins. */
static const struct rest *choose(const GArray *rests, bool uninterruptible)
{
	g_autoptr(GHashTable) candidates = count_votes(rests, uninterruptible);
	const struct candidate *candidate, *winner = NULL;
	GHashTableIter each;
	uint64_t most = 0;

	g_hash_table_iter_init(&each, candidates);
	while (g_hash_table_iter_next(&each, NULL, (void **)&candidate))
		most = MAX(most, candidate->count);
	g_hash_table_iter_init(&each, candidates);
	while (g_hash_table_iter_next(&each, NULL, (void **)&candidate))
		if (candidate->count >= MAX(most - most / 4, FEWEST_SLEEPS) &&
		    (!winner || candidate->slept_ns > winner->slept_ns))
			winner = candidate;
	return winner ? winner->first : NULL;
}

/* Where a driver sleeps, perhaps many times a call, seldom sets a loop's pace. */
const struct rest *election_hold(const GArray *rests)
{
	for_each_item(const struct rest, rest, rests)
		if (rest->marked)
			return rest;
	return choose(rests, false) ?: choose(rests, true);
}
