// SPDX-License-Identifier: MIT
/* Counts the instructions in each call exactly, by stepping through it. */
#include <math.h>
#include <signal.h>

#include "subject.h"
#include "worker.h"

/* Calls that only age the pool, and calls that are then counted. */
#define AGEING 100000
#define COUNTED 8000

#ifdef __x86_64__
#include <x86intrin.h>

#define TRAP_FLAG 0x100

static size_t steps;

static void on_step(int signal __attribute__((unused)))
{
	MARK_WRITE(steps, steps + 1);
}

static void nothing(void *pool __attribute__((unused)),
		    uintptr_t argument __attribute__((unused)))
{
}

/* From the function's first instruction to its return, and a constant. */
static __attribute__((noinline)) size_t
step_through(void *function, void *pool, uintptr_t argument, void **result)
{
	void *(*call)(void *, uintptr_t) = function;

	__asm__("" : "+r"(call));
	MARK_WRITE(steps, 0);
	__writeeflags(__readeflags() | TRAP_FLAG);
	*result = call(pool, argument);
	__writeeflags(__readeflags() & ~TRAP_FLAG);
	return MARK_READ(steps);
}

static void *heap_alloc(void *heap, size_t bytes)
{
	return mark_heap_alloc(heap, bytes);
}

static void heap_free(void *heap, void *block)
{
	mark_heap_free(heap, block);
}

double count_instructions(struct subject *subject, size_t pool_bytes)
{
	struct plan plan = plan_for("shifting", AGEING + COUNTED);
	void **slots = map_memory(plan.slots * sizeof(*slots));
	size_t most = 0, constant;
	void *block;

	if (!subject_start(subject, map_memory(pool_bytes), pool_bytes) ||
	    !subject_replay(subject, &plan, AGEING, (uint32_t **)slots))
		return NAN;
	if (subject->interface == BY_HEAP) {
		subject->alloc = heap_alloc;
		subject->free = heap_free;
	}
	signal(SIGTRAP, on_step);
	constant = step_through(nothing, NULL, 0, &block) - 1;
	for (size_t i = AGEING; i < AGEING + COUNTED; i++) {
		struct call call = plan.calls[i];
		void **slot = &slots[call.slot];
		size_t count =
			call.kind == CALL_FREE ?
				step_through(subject->free, subject->pool,
					     (uintptr_t)*slot, &block) :
				step_through(subject->alloc, subject->pool,
					     call.bytes, slot);

		if (!*slot)
			return NAN;
		most = count > most ? count : most;
	}
	return most - constant;
}
#else
double count_instructions(struct subject *subject __attribute__((unused)),
			  size_t pool_bytes __attribute__((unused)))
{
	return NAN;
}
#endif
