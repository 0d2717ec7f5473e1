// SPDX-License-Identifier: MIT
/* Recognises a call stack that has been seen before, without unwinding it. */
#include "run/recall.h"

#include <common/unwind.h>
#include <stdatomic.h>
#include <string.h>

#include "run/within.h"
#include "unwind/objects.h"

/* The trace lies on the program's stack. */
#define MAX_STEPS 96

#define VALUE_BITS 48

/* Further from the frame than this, a word is on some other stack. */
#define MAX_OFFSET (8 << 20)

/* The words that an unwinding has read. */
struct trace {
	const char *frame;
	uint32_t count;
	struct recall_step steps[MAX_STEPS];
};

/* The end of the last stack that this thread recognised, or 0. */
static MARK_TLS uint32_t previous;
static MARK_TLS struct trace *tracing;

/* Once an object has gone, an address may stand for other code. */
static _Atomic uint64_t unloads;

void recall_expire(void)
{
	unloads++;
}

static uint64_t first_word(struct recall_query query)
{
	return (uintptr_t)query.frame ^ unloads << 48;
}

static _Atomic uint32_t *root_of(struct recall *recall,
				 struct recall_query query)
{
	uint64_t hash = ((uintptr_t)query.frame + query.key) *
			UINT64_C(0x9e3779b97f4a7c15);

	return &recall->roots[(hash >> 40) % RECALL_ROOTS];
}

static uint64_t word_at(const char *frame, uint32_t offset)
{
	return *(const uint64_t *)(frame + offset);
}

static bool starts(const struct recall_step *step, struct recall_query query)
{
	return step->word == first_word(query) && step->offset == query.key;
}

/* These two return the step that ends the stack, or NULL. */
static struct recall_step *compare(struct recall_step *step,
				   struct recall_query query)
{
	if (!starts(step, query))
		return NULL;
	for (step++; step->offset != RECALL_END; step++)
		if (step->word != word_at(query.frame, step->offset))
			return NULL;
	return step;
}

static struct recall_step *search(struct recall *recall,
				  struct recall_query query)
{
	struct recall_step *step = &recall->steps[*root_of(recall, query)];

	for (; !starts(step, query); step = &recall->steps[step->other])
		if (!step->other)
			return NULL;
	for (step++; step->offset != RECALL_END; step++) {
		uint64_t word = word_at(query.frame, step->offset);

		for (; step->word != word; step = &recall->steps[step->other])
			if (!step->other)
				return NULL;
	}
	return step;
}

/* A loop makes its calls in the same order each time, so try that first. */
uint64_t recall_find(struct recall *recall, struct recall_query query)
{
	_Atomic uint32_t *next = &recall->steps[previous].other;
	struct recall_step *end = compare(&recall->steps[*next], query);

	if (mark_unlikely(!end)) {
		end = search(recall, query);
		if (!end)
			return 0;
		if (previous)
			atomic_store_explicit(next, end->word >> VALUE_BITS,
					      memory_order_release);
	}
	previous = end - recall->steps;
	return end->word % (UINT64_C(1) << VALUE_BITS);
}

static bool add_step(struct trace *trace, uint64_t word, uint32_t offset)
{
	if (trace->count == MAX_STEPS)
		return false;
	trace->steps[trace->count++] = (struct recall_step){ word, offset, 0 };
	return true;
}

static inline int markpool_stack_read(__u64 address, __u64 *word)
{
	uint64_t offset = address - (uintptr_t)tracing->frame;

	/* A stub always leads to one caller, so its links need no comparing. */
	if (address && within_is_link(address)) {
		*word = *(const uint64_t *)address;
		return 1;
	}
	if (offset >= MAX_OFFSET || offset % sizeof(*word))
		return 0;
	*word = word_at(tracing->frame, offset);
	return add_step(tracing, *word, offset);
}

/* Returns whether the stack could be followed to its end. */
static bool retrace(struct trace *trace)
{
	struct markpool_cursor at = { .sp = (uintptr_t)trace->frame,
				      .fp.value = (uintptr_t)trace->frame };
	struct trace *interrupted = tracing;
	__u64 frames[MAX_STEPS];
	unsigned int depth = 0;

	tracing = trace;
	if (markpool_step_frame_pointer(&at))
		depth = markpool_unwind(&mark_objects()->map, &at, frames,
					MAX_STEPS);
	tracing = interrupted;
	return depth &&
	       MARKPOOL_FRAME_KIND(frames[depth - 1]) != MARKPOOL_KIND_CUT;
}

/* Lets a search reach the stack at @first, from where it parts with the rest. */
static void link_in(struct recall *recall, _Atomic uint32_t *link,
		    uint32_t first)
{
	uint32_t own = first, at = *link, none = 0;

	while (at) {
		struct recall_step *step = &recall->steps[at];
		const struct recall_step *ours = &recall->steps[own];

		/* New unwind tables can make the same words mean more, or less. */
		if (own != first && (step->offset != ours->offset ||
				     step->offset == RECALL_END))
			return;
		if (step->word == ours->word && step->offset == ours->offset) {
			at++;
			own++;
		} else {
			link = &step->other;
			at = *link;
		}
	}
	atomic_compare_exchange_strong(link, &none, own);
}

void recall_keep(struct recall *recall, struct recall_query query,
		 uint64_t value)
{
	struct trace trace = { .frame = query.frame };
	uint32_t first;

	add_step(&trace, first_word(query), query.key);
	if (recall->used >= RECALL_STEPS || !retrace(&trace) ||
	    !add_step(&trace, value, RECALL_END))
		return;
	/* Step 0 stands for none. */
	first = atomic_fetch_add(&recall->used, trace.count) + 1;
	if (first + trace.count > RECALL_STEPS)
		return;
	trace.steps[trace.count - 1].word |= (uint64_t)first << VALUE_BITS;
	memcpy(&recall->steps[first], trace.steps,
	       trace.count * sizeof(*trace.steps));
	link_in(recall, root_of(recall, query), first);
}
