// SPDX-License-Identifier: MIT
/* Makes calls one at a time, for callgrind to count the instructions in each. */
#include <err.h>

#include <valgrind/callgrind.h>

#include "subject.h"
#include "worker.h"

/* Calls that only age the pool, and calls that are then counted. */
#define AGEING 100000
#define COUNTED 12000

static void *counted_alloc(void *heap, size_t bytes)
{
	return mark_heap_alloc(heap, bytes);
}

static void counted_free(void *heap, void *block)
{
	mark_heap_free(heap, block);
}

void make_counted_calls(struct subject *subject, size_t pool_bytes)
{
	struct plan plan = plan_for("shifting", AGEING + COUNTED);
	uint32_t **slots = map_memory(plan.slots * sizeof(*slots));

	if (!subject_start(subject, map_memory(pool_bytes), pool_bytes) ||
	    !subject_replay(subject, &plan, AGEING, slots))
		errx(1, "the pool is too small");
	if (subject->interface == BY_HEAP) {
		subject->alloc = counted_alloc;
		subject->free = counted_free;
	}
	CALLGRIND_START_INSTRUMENTATION;
	for (size_t i = AGEING; i < AGEING + COUNTED; i++) {
		if (!subject_call(BY_PEER, subject, plan.calls[i], slots))
			errx(1, "the pool is too small");
		CALLGRIND_DUMP_STATS;
	}
}
