// SPDX-License-Identifier: MIT
/* Makes calls one at a time, for callgrind to count the instructions in each. */
#include <err.h>

#include <valgrind/callgrind.h>

#include "subject.h"
#include "worker.h"

/* Calls are counted in a new pool, and again after others have aged it. */
#define FIRST 4000
#define AGEING 100000
#define LAST 12000

static void *counted_alloc(void *heap, size_t bytes)
{
	return mark_heap_alloc(heap, bytes);
}

static void counted_free(void *heap, void *block)
{
	mark_heap_free(heap, block);
}

static void make_calls(const struct subject *subject, const struct call *calls,
		       size_t count, uint32_t **slots, bool counted)
{
	if (counted)
		CALLGRIND_START_INSTRUMENTATION;
	for (size_t i = 0; i < count; i++) {
		if (!subject_call(BY_PEER, subject, calls[i], slots))
			errx(1, "the pool is too small");
		if (counted)
			CALLGRIND_DUMP_STATS;
	}
	CALLGRIND_STOP_INSTRUMENTATION;
}

void make_counted_calls(struct subject *subject, size_t pool_bytes)
{
	struct plan plan = plan_for("shifting", AGEING + LAST);
	uint32_t **slots = map_memory(plan.slots * sizeof(*slots));

	if (!subject_start(subject, map_memory(pool_bytes), pool_bytes))
		errx(1, "the pool is too small");
	if (subject->interface == BY_HEAP) {
		subject->alloc = counted_alloc;
		subject->free = counted_free;
	}
	make_calls(subject, plan.calls, FIRST, slots, true);
	make_calls(subject, plan.calls + FIRST, AGEING - FIRST, slots, false);
	make_calls(subject, plan.calls + AGEING, LAST, slots, true);
}
