// SPDX-License-Identifier: MIT
/* Which threads are checked, under --thread and --seal realtime. */
#include "run/selection.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "kernel/sys.h"
#include "run/channel.h"
#include "run/check.h"
#include "run/events.h"
#include "run/plan.h"
#include "run/watcher.h"

#define MAX_SELECTED 256

/* A thread that is, or once was, selected. A @tid of 0 is a free place. */
struct selected {
	_Atomic pid_t tid;
	_Atomic enum markpool_phase phase;
	uint64_t since_ns;
};

static struct selected table[MAX_SELECTED];
static _Atomic unsigned int used;
static pid_t exempt;

static struct selected *find(pid_t tid)
{
	for (struct selected *at = table; at < table + used; at++)
		if (at->tid == tid)
			return at;
	return NULL;
}

static bool is_realtime(int policy)
{
	policy &= ~SCHED_RESET_ON_FORK;
	return policy == SCHED_FIFO || policy == SCHED_RR ||
	       policy == SCHED_DEADLINE;
}

static bool by_policy(void)
{
	return plan()->when.kind == WHEN_REALTIME;
}

bool selection_by_name(void)
{
	return recording() && record->sealed_ns && plan()->selective &&
	       !by_policy();
}

enum markpool_phase selection_phase(void)
{
	const struct selected *self;

	if (!plan()->selective)
		return MARKPOOL_PHASE_LATE;
	self = find(own_tid());
	/* It may have given up its policy since the last review. */
	if (!self || (by_policy() && !is_realtime(sched_getscheduler(0))))
		return MARKPOOL_PHASE_UNCHECKED;
	return self->phase;
}

static void forget_ended(void)
{
	for (struct selected *at = table; at < table + used; at++)
		if (at->tid && sched_getscheduler(at->tid) < 0)
			at->tid = 0;
}

static struct selected *add(pid_t tid)
{
	struct selected *place;

	forget_ended();
	place = find(0);
	if (!place && used == MAX_SELECTED) {
		refuse("more than %d threads are selected", MAX_SELECTED);
		return NULL;
	}
	place = place ?: &table[used++];
	place->phase = MARKPOOL_PHASE_UNCHECKED;
	place->since_ns = run_now_ns();
	place->tid = tid;
	return place;
}

static bool wanted(pid_t tid, struct identity *thread)
{
	/* The policy first, as most threads are not worth opening a file for. */
	if (tid == exempt ||
	    (by_policy() && !is_realtime(sched_getscheduler(tid))))
		return false;
	return identify(tid, thread) &&
	       (!*plan()->threads ||
		run_name_matches(plan()->threads, thread->name));
}

static enum markpool_phase phase_due(const struct selected *thread)
{
	return by_policy() && run_now_ns() - thread->since_ns <
				       plan()->when.ns ?
		       MARKPOOL_PHASE_WARMUP :
		       MARKPOOL_PHASE_LATE;
}

bool selection_review(pid_t tid)
{
	enum markpool_phase phase = MARKPOOL_PHASE_UNCHECKED;
	struct selected *entry = find(tid);
	struct identity thread;

	/* A thread in its teardown stays so, but its id may go to a new one. */
	if (entry && entry->phase == MARKPOOL_PHASE_SHUTDOWN &&
	    (tid != own_tid() || activity.ending))
		return false;
	if (wanted(tid, &thread)) {
		if (!plan()->selective) {
			events_add_checked(&thread);
			return false;
		}
		entry = entry ?: add(tid);
		phase = entry ? phase_due(entry) : phase;
	}
	if (!entry || entry->phase == phase || !check_thread(tid, phase))
		return false;
	entry->phase = phase;
	if (phase == MARKPOOL_PHASE_LATE)
		events_add_checked(&thread);
	return true;
}

void selection_drop(pid_t tid)
{
	struct selected *entry = find(tid);

	if (entry || !plan()->selective)
		check_thread(tid, MARKPOOL_PHASE_SHUTDOWN);
	if (entry)
		entry->phase = MARKPOOL_PHASE_SHUTDOWN;
}

bool selection_review_all(void)
{
	int fd = mark_sys_open("/proc/self/task", O_RDONLY | O_DIRECTORY);
	_Alignas(struct dirent64) char entries[2048];
	bool changed = false;
	ssize_t length;

	if (fd < 0) {
		refuse("cannot list its threads: /proc/self/task: %s",
		       strerrordesc_np(-fd));
		return false;
	}
	forget_ended();
	while ((length = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (char *at = entries; at < entries + length;) {
			const struct dirent64 *entry = (struct dirent64 *)at;
			pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

			changed |= tid && selection_review(tid);
			at += entry->d_reclen;
		}
	}
	mark_sys(close, fd);
	return changed;
}

void selection_exempt_self(void)
{
	exempt = own_tid();
}

void selection_forget(void)
{
	memset(table, 0, used * sizeof(*table));
	used = 0;
	exempt = 0;
}
