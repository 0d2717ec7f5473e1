// SPDX-License-Identifier: MIT
/* Adds events to the record. */
#include "run/events.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "kernel/sys.h"
#include "run/channel.h"
#include "run/libc.h"
#include "run/recall.h"
#include "unwind/unwind.h"

/* The frames lie on the program's stack, which may be a small one. */
#define DEPTH 128

/* What is kept for a stack: its note of bytes, or 0, above its node. */
#define NODE_BITS 24

static struct recall *_Atomic recall;
static MARK_TLS pid_t tid;

/* The path from a root to the tag, which most events share with the last. */
struct heading {
	uint32_t key;
	uint32_t node;
};

static MARK_TLS struct heading headings[2];

pid_t own_tid(void)
{
	if (mark_unlikely(!tid))
		tid = gettid();
	return tid;
}

static bool read_name(struct identity *identity)
{
	char path[48];
	long length;
	int fd;

	if (identity->tid == own_tid())
		return !libc()->prctl(PR_GET_NAME, identity->name);
	snprintf(path, sizeof(path), "/proc/self/task/%d/comm", identity->tid);
	fd = mark_sys_open(path, O_RDONLY);
	if (fd < 0)
		return false;
	length = mark_sys(read, fd, identity->name, sizeof(identity->name));
	mark_sys(close, fd);
	if (length > 0)
		identity->name[length - 1] = '\0';
	return length > 0;
}

bool identify(pid_t thread, struct identity *identity)
{
	struct sched_param param = { 0 };
	int policy = sched_getscheduler(thread);

	sched_getparam(thread, &param);
	*identity = (struct identity){ thread, policy & ~SCHED_RESET_ON_FORK,
				       param.sched_priority, "" };
	return policy >= 0 && read_name(identity);
}

int events_prepare(void)
{
	struct recall *fresh = recall ? NULL :
					channel_map_scratch(sizeof(*recall));

	/* Without it, recording is only slower. */
	if (fresh) {
		madvise(fresh, sizeof(*fresh), MADV_POPULATE_WRITE);
		recall = fresh;
	}
	mark_objects_mirror(record->objects, sizeof(record->objects));
	madvise(record, record_size(false), MADV_POPULATE_WRITE);
	return mark_objects_refresh();
}

/* What an event's heading says, but for the thread: never 0. */
#define KEY_BITS 9

static uint32_t key_of(const struct event *event)
{
	return event->tree << 6 | event->tag << 3 | event->phase;
}

static uint32_t add_heading(const struct event *event,
			    const struct identity *thread)
{
	struct markpool_tree *tree = record_tree(record, event->tree);
	uint32_t node = markpool_tree_child(
		tree, 0,
		MARKPOOL_THREAD(thread->tid, thread->policy, thread->priority));

	node = markpool_tree_text(tree, node, thread->name,
				  sizeof(thread->name));
	node = markpool_tree_child(
		tree, node, MARKPOOL_FRAME(MARKPOOL_KIND_PHASE, event->phase));
	return markpool_tree_child(
		tree, node, MARKPOOL_FRAME(MARKPOOL_KIND_TAG, event->tag));
}

static MARK_COLD uint32_t own_heading(const struct event *event)
{
	struct identity self;
	int saved = errno;

	identify(own_tid(), &self);
	errno = saved;
	return add_heading(event, &self);
}

/*
 * Asking who the thread is takes three system calls. A stack that it has been
 * seen with is counted under the same name again, and only a new one asks.
 */
static uint32_t find_node(const struct event *event, const __u64 *frames,
			  unsigned int depth)
{
	struct markpool_tree *tree = record_tree(record, event->tree);
	struct heading *heading = &headings[event->tag == RECORD_FREED];
	uint32_t key = key_of(event);

	if (heading->key == key) {
		uint32_t node =
			markpool_tree_stack(tree, heading->node, frames, depth);

		if (node == MARKPOOL_NO_NODE ||
		    __atomic_load_n(&tree->nodes[node].count, __ATOMIC_RELAXED))
			return node;
	}
	*heading = (struct heading){ key, own_heading(event) };
	return markpool_tree_stack(tree, heading->node, frames, depth);
}

static void count(const struct event *event, uint32_t node)
{
	struct markpool_tree *tree = record_tree(record, event->tree);

	if (markpool_tree_count(tree, node, 1))
		markpool_tree_note(tree, node, MARKPOOL_NOTE_FIRST,
				   run_now_ns() / 1000);
	if (event->bytes)
		markpool_tree_sum(tree, node, MARKPOOL_NOTE_BYTES,
				  event->bytes);
}

/* Returns the event's node, and in @whole whether its stack was not cut. */
static __attribute__((noinline)) uint32_t unwind(const struct event *event,
						 bool *whole)
{
	__u64 frames[DEPTH];
	unsigned int depth = mark_backtrace(frames, DEPTH, event->from);

	*whole = MARKPOOL_FRAME_KIND(frames[depth - 1]) != MARKPOOL_KIND_CUT;
	return find_node(event, frames, depth);
}

static __attribute__((noinline)) uint32_t add_new(const struct event *event,
						  struct recall_query query)
{
	bool whole;
	uint32_t node = unwind(event, &whole), note = 0;

	count(event, node);
	if (event->bytes)
		note = markpool_tree_note(record_tree(record, event->tree),
					  node, MARKPOOL_NOTE_BYTES, 0);
	if (recall && whole && node != MARKPOOL_NO_NODE &&
	    note != MARKPOOL_NO_NODE)
		recall_keep(recall, query, (uint64_t)note << NODE_BITS | node);
	return node;
}

/*
 * A branch is one thread's, so it needs no atomics: but for a holder's, which
 * any thread's free reduces. Returns false where a sum is near its limit, too.
 */
static bool count_again(const struct event *event, uint32_t node, uint32_t note)
{
	struct markpool_node *nodes = record_tree(record, event->tree)->nodes;

	if (event->tree == RECORD_HELD || nodes[node].count == UINT32_MAX)
		return false;
	if (event->bytes) {
		if (!note ||
		    (MARKPOOL_FRAME_VALUE(nodes[note].frame) | event->bytes) >>
			    55)
			return false;
		nodes[note].frame += event->bytes;
	}
	nodes[node].count++;
	return true;
}

uint32_t events_add(const struct event *event)
{
	/* No thread's id has over 22 bits. */
	const struct recall_query query = { __builtin_frame_address(0),
					    (uint32_t)own_tid() << KEY_BITS |
						    key_of(event) };
	uint64_t known;
	uint32_t node;

	if (event->phase == MARKPOOL_PHASE_UNCHECKED) {
		node = find_node(event, NULL, 0);
		count(event, node);
		return node;
	}
	known = recall ? recall_find(recall, query) : 0;
	if (mark_unlikely(!known)) {
		node = add_new(event, query);
		/* No tail call: the query points into this frame. */
		mark_barrier();
		return node;
	}
	node = known % (1 << NODE_BITS);
	if (!count_again(event, node, known >> NODE_BITS))
		count(event, node);
	return node;
}

void events_add_checked(const struct identity *thread)
{
	const struct event event = { .tree = RECORD_THREADS,
				     .phase = MARKPOOL_PHASE_LATE,
				     .tag = RECORD_CHECKED };

	record->any_checked = true;
	markpool_tree_count(record_tree(record, event.tree),
			    add_heading(&event, thread), 1);
}

void events_forget(void)
{
	recall_forget();
	recall = NULL;
	tid = 0;
	memset(headings, 0, sizeof(headings));
}
