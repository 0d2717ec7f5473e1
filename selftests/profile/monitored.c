// SPDX-License-Identifier: GPL-2.0-only
/* A child under MARKPOOL_IOC_MONITOR. */
#include "monitored.h"

#include <assert.h>
#include <signal.h>
#include <sys/prctl.h>

#include <common/calltree.h>

#include "unwind/objects.h"
#include "unwind/unwind.h"

__thread struct markpool_local local;
struct markpool_view *view;
struct markpool_slots *slots;
pid_t subject;
int target;
const struct markpool_findings *findings;
size_t findings_bytes;

void start_child(int (*body)(void))
{
	int error = mark_objects_refresh();
	bool stopped;

	assert(!error);
	view = (struct markpool_view *)map_private(PAGES(1));
	view->codemap = (uintptr_t)&mark_objects()->map;
	view->shared_slot = SHARED;
	slots = map_shared(sizeof(*slots));
	slots->processes[0].number = NUMBER;
	slots->processes[0].pinned_ns = MARKPOOL_NEVER;
	slots->threads[SHARED].due_ns = MARKPOOL_NEVER;

	subject = fork();
	if (!subject) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		raise(SIGSTOP);
		_exit(body());
	}
	stopped = wait_stopped(subject);
	assert(stopped);
}

struct markpool_monitor monitor_request(void)
{
	return (struct markpool_monitor){
		.size = sizeof(struct markpool_monitor),
		.slots = (uintptr_t)slots,
		.view = (uintptr_t)view,
		.local_offset =
			(char *)&local - (char *)__builtin_thread_pointer(),
	};
}

int monitor_child(unsigned int flags)
{
	struct markpool_monitor request = monitor_request();
	int err;

	target = attach_to(subject);
	if (target < 0)
		return target;
	request.flags = flags;
	err = abi_call(target, MARKPOOL_IOC_MONITOR, &request);
	if (err)
		return err;
	findings_bytes = request.out_bytes;
	findings = mmap(NULL, findings_bytes, PROT_READ, MAP_SHARED, target, 0);
	return findings == MAP_FAILED ? -errno : 0;
}

void end_monitor(void)
{
	munmap((void *)findings, findings_bytes);
	close(target);
}

int run_monitored(int (*body)(void), unsigned int flags)
{
	start_child(body);
	return monitor_child(flags) ?: resume(subject);
}

void take_slot(unsigned int index)
{
	slots->threads[index].listed = 1;
	slots->threads[index].tid = gettid();
	__atomic_store_n(&local.slot, index, __ATOMIC_SEQ_CST);
}

__attribute__((noipa)) void fault_here(size_t count)
{
	char *pages = map_private(PAGES(count));

	madvise(pages, PAGES(count), MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		__atomic_store_n(pages + PAGES(i), 1, __ATOMIC_RELAXED);
}

uint64_t count_found(enum markpool_monitor_tree which,
		     const struct wanted *wanted)
{
	const struct markpool_tree *tree =
		(const void *)findings + findings->tree_offsets[which];

	return count_in_nodes(tree->nodes, markpool_tree_size(tree), wanted);
}
