// SPDX-License-Identifier: MIT
/* A fat heap that is filled, refuses, and serves again. */
#include <err.h>
#include <stdio.h>

#include <mark.h>

struct voice {
	struct voice *next;
	float samples[254];
};

int main(void)
{
	struct mark_heap *heap =
		mark_heap_create("audio", 8 << 20, MARK_HEAP_FAT);
	struct voice *voices = NULL, *voice;
	struct mark_pool_stats stats;

	if (!heap)
		errx(1, "%s", mark_last_error());
	while ((voice = mark_try_new(heap, struct voice))) {
		voice->next = voices;
		voices = voice;
	}
	printf("full: %m\n");

	while ((voice = voices)) {
		voices = voice->next;
		mark_delete(heap, voice);
	}
	mark_pool_stats(heap, &stats);
	printf("used: %zu, failures: %d\n", stats.used, (int)stats.failures);
	printf("7 MiB: %s\n", mark_try_alloc(heap, 7 << 20) ? "served" : "no");
	mark_pool_destroy(heap);
	return 0;
}
