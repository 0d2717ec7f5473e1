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
#include "unwind/unwind.h"

/* The frames lie on the program's stack, which may be a small one. */
#define DEPTH 128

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
	mark_objects_mirror(record->objects, sizeof(record->objects));
	madvise(record, record_size(false), MADV_POPULATE_WRITE);
	return mark_objects_refresh();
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
	uint32_t key = event->tree << 16 | event->tag << 8 | event->phase;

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

uint32_t events_add(const struct event *event)
{
	struct markpool_tree *tree = record_tree(record, event->tree);
	unsigned int depth = 0;
	__u64 frames[DEPTH];
	uint32_t node;

	if (event->phase != MARKPOOL_PHASE_UNCHECKED)
		depth = mark_backtrace(frames, DEPTH, event->from);
	node = find_node(event, frames, depth);
	if (markpool_tree_count(tree, node, 1))
		markpool_tree_note(tree, node, MARKPOOL_NOTE_FIRST,
				   run_now_ns() / 1000);
	if (event->bytes)
		markpool_tree_sum(tree, node, MARKPOOL_NOTE_BYTES,
				  event->bytes);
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
	tid = 0;
	memset(headings, 0, sizeof(headings));
}
