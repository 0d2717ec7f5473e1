// SPDX-License-Identifier: GPL-2.0-only
/* A reader of the module's call trees. */
#include "events.h"

#include <assert.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "unwind/objects.h"
#include "unwind/unwind.h"

#define NODES_MAX (1 << 19)

/* What a path says, gathered from the root down. */
struct event {
	char names[2][128];
	pid_t tid;
	unsigned int phase;
	unsigned int mapping;
	uint64_t tag;
	bool mapped;
	bool in;
	bool with;
};

uint64_t own_id(void)
{
	return info_of(NULL).out_process_id;
}

uint64_t sysfs_number(uint64_t id, const char *file)
{
	return strtoull(sysfs_text(id, "%s", file), NULL, 10);
}

int start_sampling(unsigned int hz, unsigned int nodes)
{
	return mark_objects_upload() ?:
		       CALL(-1, PROFILE_START, profile_start, .hz = hz,
			    .nodes = nodes);
}

int set_phase(int tid, enum markpool_phase phase, unsigned int flags)
{
	static pid_t uploader;
	int err = uploader == getpid() ? 0 : mark_objects_upload();

	uploader = getpid();
	return err   ?:
		       CALL(-1, WATCH, watch, .flags = flags, .tid = tid,
			    .phase = phase);
}

/* A forked child's objects are where its parent's are. */
static bool is_in(__u64 frame, const char *function)
{
	const struct markpool_object *object =
		mark_objects()->records[MARKPOOL_CODE_OBJECT(frame)];
	uintptr_t address = object->bias + MARKPOOL_CODE_VADDR(frame);
	Dl_info info;

	return !MARKPOOL_CODE_OBJECT(frame) && dladdr((void *)address, &info) &&
	       info.dli_sname && !strcmp(info.dli_sname, function);
}

static void follow(const struct markpool_node *nodes, __u32 node,
		   const struct wanted *wanted, struct event *event)
{
	__u64 frame = nodes[node].frame, value = MARKPOOL_FRAME_VALUE(frame);
	unsigned int kind = MARKPOOL_FRAME_KIND(frame);

	if (nodes[node].parent)
		follow(nodes, nodes[node].parent, wanted, event);
	event->with |= kind == wanted->with;
	if (kind == MARKPOOL_KIND_THREAD)
		event->tid = (pid_t)MARKPOOL_THREAD_TID(frame);
	if (kind == MARKPOOL_KIND_TEXT)
		strncat(event->names[event->mapped], (const char *)&value, 8);
	if (kind == MARKPOOL_KIND_PHASE)
		event->phase = value;
	if (kind == MARKPOOL_KIND_TAG)
		event->tag = value;
	if (kind == MARKPOOL_KIND_MAPPING) {
		event->mapping = value;
		event->mapped = true;
	}
	if (kind == MARKPOOL_KIND_CODE && wanted->in && !event->in)
		event->in = is_in(frame, wanted->in);
	assert(kind != MARKPOOL_KIND_ADDRESS || !(value >> 55));
}

static bool is_wanted(const struct markpool_node *nodes, __u32 node,
		      const struct wanted *wanted)
{
	struct event event = { 0 };

	follow(nodes, node, wanted, &event);
	return (!wanted->tid || wanted->tid == event.tid) &&
	       (!wanted->thread || !strcmp(wanted->thread, event.names[0])) &&
	       (!wanted->phase || wanted->phase == event.phase) &&
	       (!wanted->tag || wanted->tag == event.tag) &&
	       (!wanted->mapping ||
		wanted->mapping ==
			(event.mapping & (wanted->mapping | 0xff))) &&
	       (!wanted->file || !strcmp(wanted->file, event.names[1])) &&
	       (!wanted->in || event.in) && (!wanted->with || event.with);
}

uint64_t count_events(const char *tree, const struct wanted *wanted)
{
	static struct markpool_node nodes[NODES_MAX];
	char path[128];
	int bytes;

	snprintf(path, sizeof(path), MARKPOOL_SYSFS "/%" PRIu64 "/profile/%s",
		 wanted->id ?: own_id(), tree);
	bytes = read_file(path, (char *)nodes, sizeof(nodes));
	assert(bytes > 0 && bytes % sizeof(*nodes) == 0);
	return count_in_nodes(nodes, bytes / sizeof(*nodes), wanted);
}

uint64_t count_in_nodes(const struct markpool_node *nodes, __u32 count,
			const struct wanted *wanted)
{
	uint64_t total = 0;

	assert(nodes[0].frame ==
	       MARKPOOL_FRAME(MARKPOOL_KIND_ROOT, MARKPOOL_TREE_VERSION));
	for (__u32 i = 1; i < count; i++) {
		__u64 frame = nodes[i].frame;
		uint64_t value = nodes[i].count;

		assert(frame && nodes[i].parent < i);
		if (wanted->note)
			value = MARKPOOL_FRAME_KIND(frame) == wanted->note ?
					MARKPOOL_FRAME_VALUE(frame) :
					0;
		if (value && is_wanted(nodes, i, wanted))
			total += value;
	}
	return total;
}
