// SPDX-License-Identifier: MIT
#include <stdio.h>

#include <mark.h>

static void try_to_allocate(const char *when)
{
	void *block = mark_try_alloc(mark_default_pool(), 64);

	printf("%s: %s\n", when, block ? "served" : "refused");
}

static void audio_callback(void)
{
	MARK_NO_ALLOC_SCOPE;

	try_to_allocate("in the callback");
}

int main(void)
{
	struct mark_seal_stats stats;

	try_to_allocate("at start-up");
	audio_callback();
	try_to_allocate("after the callback");

	if (mark_seal(0)) {
		fprintf(stderr, "%s\n", mark_last_error());
		return 1;
	}
	try_to_allocate("after the seal");

	mark_seal_stats(&stats);
	printf("%d were late\n", (int)stats.late_allocations);
	return 0;
}
