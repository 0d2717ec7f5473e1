// SPDX-License-Identifier: MIT
/* The one way by which the preload adds an event to the record. */
#include "run/event.h"

#include <common/allow.h>

#include "core/segments.h"
#include "run/recall.h"
#include "run/scopes.h"
#include "run/threads.h"
#include "seal/late.h"

/* The frames lie on the program's stack, which may be a small one. */
#define DEPTH 128

#define KIND_BITS 5

/* No page is smaller. */
#define PAGE_BYTES 4096

/* Where the events of one stack are counted. */
union place {
	struct {
		uint64_t node : 20;
		uint64_t bytes_note : 20; /* or 0 */
		uint64_t allowed : 1;
	};
	uint64_t word;
};

/* What decides an event's node, apart from its stack and kind; and a key for it. */
struct context {
	uint64_t summary;
	uint32_t key;
};

static MARK_TLS struct context contexts[8];

_Static_assert(NR_RUN_KINDS <= 1 << KIND_BITS, "a key holds the kind");

_Static_assert(sizeof(struct recall) <= RUN_RECALL_BYTES,
	       "the record has room");

/* Each key belongs to one thread, so all processes can share this table. */
static struct recall *recall(void)
{
	return (struct recall *)sensor.record->recall;
}

static inline int markpool_range_read(const struct markpool_view *view,
				      __u32 index, struct markpool_range *range)
{
	*range = sensor.record->ranges[index % RUN_RANGES];
	return 1;
}

struct markpool_event event_begin(enum run_kind kind)
{
	struct markpool_event event = { .phase = MARKPOOL_PHASE_NONE };

	if (self.local.bypass || !threads_know_self())
		return event;
	event = markpool_event_begin(
		&sensor.record->slots, self.local.slot,
		kind == RUN_POPULATED ? MARKPOOL_EVENT_FAULT : kind,
		run_now_ns());
	event.kind = kind;
	/* A scope forbids allocation alone, whatever the phase. */
	if (mark_no_alloc_depth && kind <= RUN_REFUSED) {
		event.phase = MARKPOOL_PHASE_LATE;
		event.signal = 0;
	}
	if (event.phase == MARKPOOL_PHASE_UNCHECKED) {
		if (kind <= RUN_REFUSED)
			self.thread->calls[kind == RUN_FREE]++;
		event.phase = MARKPOOL_PHASE_NONE;
	}
	return event;
}

static bool is_forbidden(const struct markpool_event *event)
{
	return run_forbids(&sensor.plan, event);
}

static struct markpool_tree *tree_of(const struct markpool_event *event)
{
	if (event->kind == RUN_HOLDING)
		return run_tree(sensor.record, RUN_TREE_HELD);
	if (event->kind == RUN_LOCKER)
		return run_tree(sensor.record, RUN_TREE_LOCKERS);
	if (event->kind > RUN_POPULATED)
		return run_tree(sensor.record, RUN_TREE_NOTES);
	return markpool_event_is_late(event) && is_forbidden(event) ?
		       run_tree(sensor.record, RUN_TREE_LATE) :
		       run_tree(sensor.record, RUN_TREE_EXCUSED);
}

static const struct run_thread *thread_of(const struct markpool_event *event)
{
	return &sensor.record
			->threads[event->thread - sensor.record->slots.threads];
}

static uint32_t place(struct markpool_event *event, const __u64 *frames,
		      unsigned int depth)
{
	const struct run_thread *thread = thread_of(event);
	uint32_t sched = event->kind == RUN_CHECKED ? thread->checked_sched :
						      thread->sched;
	/* At a lock, what counts is the priority that it is meant to have. */
	uint32_t priority = event->kind == RUN_LOCK ||
					    event->kind == RUN_LOCKER ?
				    RUN_SCHED_ASKED_PRIORITY(sched) :
				    RUN_SCHED_PRIORITY(sched);

	event->allowed |=
		markpool_stack_allows(&sensor.view, frames, depth, event->kind);
	return markpool_event_place(
		event, tree_of(event), frames, depth,
		MARKPOOL_THREAD(event->thread->tid, RUN_SCHED_POLICY(sched),
				priority),
		event->kind < RUN_CHECKED ? thread->name :
					    thread->checked_name);
}

static void count(const struct markpool_event *event, uint32_t node,
		  size_t bytes)
{
	markpool_event_count(event, tree_of(event), node, run_now_ns());
	if (bytes)
		markpool_tree_sum(tree_of(event), node, MARKPOOL_NOTE_BYTES,
				  bytes);
}

/* Returns the event's node, and in @whole whether its stack was not cut. */
static __attribute__((noinline)) uint32_t unwind(struct markpool_event *event,
						 const void *from, bool *whole)
{
	__u64 frames[DEPTH];
	unsigned int depth = mark_backtrace(frames, DEPTH, from);

	*whole = MARKPOOL_FRAME_KIND(frames[depth - 1]) != MARKPOOL_KIND_CUT;
	return place(event, frames, depth);
}

static __attribute__((noinline)) uint32_t add_new(struct markpool_event *event,
						  size_t bytes,
						  const void *from,
						  struct recall_query query)
{
	OWN_FAULTS;
	bool whole;
	uint32_t node = unwind(event, from, &whole), note = 0;

	count(event, node, bytes);
	if (bytes)
		note = markpool_tree_note(tree_of(event), node,
					  MARKPOOL_NOTE_BYTES, 0);
	if (whole && node != MARKPOOL_NO_NODE && note != MARKPOOL_NO_NODE) {
		union place found = { .word = 0 };

		found.node = node;
		found.bytes_note = note;
		found.allowed = event->allowed;
		recall_keep(recall(), query, found.word);
	}
	return node;
}

/*
 * Counts without atomics, as only a listed thread writes to its own nodes. Returns
 * false for a node of --holders, which any thread's free changes, and for a count or
 * a sum that is near its limit.
 */
static bool count_again(const struct markpool_event *event, union place known,
			size_t bytes)
{
	struct markpool_node *nodes = tree_of(event)->nodes;

	if (!event->thread->listed || event->kind == RUN_HOLDING ||
	    nodes[known.node].count == UINT32_MAX)
		return false;
	if (bytes) {
		__u64 *sum = &nodes[known.bytes_note].frame;

		if (!known.bytes_note ||
		    (MARKPOOL_FRAME_VALUE(*sum) | bytes) >> 55)
			return false;
		*sum += bytes;
	}
	nodes[known.node].count++;
	return true;
}

static uint32_t key_of(const struct markpool_event *event)
{
	struct context *context =
		&contexts[(event->kind > RUN_POPULATED) |
			  (event->context == MARKPOOL_CONTEXT_SCOPE) << 1 |
			  !!event->allowed << 2];
	uint64_t summary = (uint64_t)self.thread->version << 35 |
			   (uint64_t)event->allowed << 34 |
			   (uint64_t)event->context << 32 |
			   (uint32_t)event->signal << 16 |
			   self.local.slot << 4 | event->phase;

	if (mark_unlikely(context->summary != summary))
		*context = (struct context){ summary,
					     ++sensor.record->nr_contexts };
	return context->key << KIND_BITS | event->kind;
}

static inline uint32_t add(struct markpool_event *event, size_t bytes,
			   const void *from)
{
	struct recall_query query = { .frame = __builtin_frame_address(0) };
	union place known;
	uint32_t node;
	BYPASS;

	if (!from) {
		node = place(event, NULL, 0);
		count(event, node, bytes);
		return node;
	}
	query.key = key_of(event);
	known.word = recall_find(recall(), query);
	if (mark_unlikely(!known.word))
		return add_new(event, bytes, from, query);
	event->allowed = known.allowed;
	if (!count_again(event, known, bytes))
		count(event, known.node, bytes);
	return known.node;
}

uint32_t event_add(struct markpool_event *event, size_t bytes, const void *from)
{
	uint32_t node = add(event, bytes, from);

	if (mark_unlikely(event->context == MARKPOOL_CONTEXT_SCOPE))
		scopes_count(event, node,
			     event->kind == RUN_POPULATED ? bytes : 1);
	return node;
}

uint32_t event_locate(struct markpool_event *event, const void *from)
{
	struct recall_query query = { .frame = __builtin_frame_address(0) };
	union place known;
	uint32_t node;
	bool whole;
	BYPASS;

	query.key = key_of(event);
	known.word = recall_find(recall(), query);
	if (known.word) {
		event->allowed = known.allowed;
		return known.node;
	}
	OWN_FAULTS;
	node = unwind(event, from, &whole);
	if (whole && node != MARKPOOL_NO_NODE) {
		known.node = node;
		known.allowed = event->allowed;
		recall_keep(recall(), query, known.word);
	}
	return node;
}

/* The frames on the path to @node, innermost first. Returns how many. */
static unsigned int stack_at(const struct markpool_tree *tree, uint32_t node,
			     __u64 frames[DEPTH])
{
	unsigned int depth = 0;

	while (node && node < tree->capacity && depth < DEPTH) {
		const struct markpool_node *at = &tree->nodes[node];

		if (MARKPOOL_FRAME_KIND(at->frame) >= MARKPOOL_KIND_CUT)
			frames[depth++] = at->frame;
		node = at->parent < node ? at->parent : 0;
	}
	return depth;
}

uint32_t event_locate_as(struct markpool_event *event,
			 const struct markpool_tree *tree, uint32_t node)
{
	BYPASS;
	__u64 frames[DEPTH];

	return place(event, frames, stack_at(tree, node, frames));
}

void event_allow_as(struct markpool_event *event,
		    const struct markpool_tree *tree, uint32_t node)
{
	__u64 frames[DEPTH];

	if (sensor.view.nr_ranges)
		event->allowed |= markpool_stack_allows(
			&sensor.view, frames, stack_at(tree, node, frames),
			event->kind);
}

struct event_place event_add_call(const struct markpool_event *event,
				  uint32_t node, const char *name)
{
	struct markpool_tree *tree = tree_of(event);
	BYPASS;

	node = markpool_tree_child(tree, node,
				   MARKPOOL_FRAME(MARKPOOL_KIND_CALL, 0));
	node = markpool_tree_text(tree, node, name, NAME_MAX);
	count(event, node, 0);
	if (event->context == MARKPOOL_CONTEXT_SCOPE)
		scopes_count(event, node, 1);
	return (struct event_place){ tree, node };
}

uint32_t event_note(enum run_kind kind, uint32_t slot, size_t bytes,
		    const void *from)
{
	struct markpool_event event =
		markpool_event_begin(&sensor.record->slots, slot, kind, 0);

	event.phase = MARKPOOL_PHASE_LATE;
	event.signal = 0;
	event.allowed = false;
	return event_add(&event, bytes, from);
}

/* Asks markctl, which alone can recognise teardown or an allowed inline function. */
static bool is_spared(uint32_t node)
{
	if (!sensor.record->rulings[node] && !sensor_request(RUN_JUDGE, node))
		return true;
	return sensor.record->rulings[node] == RULING_SPARED;
}

bool event_is_enforced(const struct markpool_event *event, uint32_t node)
{
	if (!markpool_event_is_late(event) || !is_forbidden(event))
		return false;
	return node == MARKPOOL_NO_NODE ||
	       (event->kind != RUN_FREE && !sensor.plan.any_allowed) ||
	       !is_spared(node);
}

void event_touch(const void *start, size_t bytes)
{
	const volatile char *memory = start;
	BYPASS;

	for (size_t at = 0; at < bytes; at += PAGE_BYTES)
		(void)memory[at];
	if (bytes)
		(void)memory[bytes - 1];
}

static int touch_own(struct dl_phdr_info *object, size_t size, void *unused)
{
	if (!mark_segment_at(object, (uintptr_t)&sensor, 1) &&
	    !mark_segment_at(object, (uintptr_t)&mark_sandboxed, 1))
		return 0;
	mark_for_each_segment(segment, object, PT_LOAD)
		event_touch((const void *)mark_segment_start(object, segment),
			    segment->p_memsz);
	return 0;
}

void event_prepare(void)
{
	dl_iterate_phdr(touch_own, NULL);
}
