// SPDX-License-Identifier: MIT
/*
 * Without the module: sees the system calls and the waits of real-time code.
 *
 * Only such threads are traced, and none of what they start. A thread is let go
 * before it execs, so that the next program has its privileges and its debugger.
 */
#include "monitor/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "monitor/tracee.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define TREE_NODES (1 << 15)

/* A call that its thread died in is taken for a wait if it lasted this long. */
#define SURE_WAIT_NS 100000000

/* An ending thread gives up its slot, and another may take that. */
static bool has_slot(const struct tracee *tracee)
{
	const struct member *member = tracee->member;

	return !member->ended_ns &&
	       member->image->record->slots.threads[tracee->index].tid ==
		       tracee->inner_tid;
}

static struct run_thread *thread_of(const struct tracee *tracee)
{
	return &tracee->member->image->record->threads[tracee->index];
}

static bool is_wanted(const struct member *member, uint32_t index)
{
	const struct run_record *record = member->image->record;

	return !member->ended_ns && !member_slot(member)->exiting &&
	       run_needs_tracing(record, member->image->monitor->plan, index);
}

static void tracee_free(struct tracee *tracee)
{
	close(tracee->memory);
	close(tracee->status);
	g_free(tracee);
}

static int open_own(uint32_t pid, uint32_t tid, const char *name)
{
	g_autofree char *path =
		g_strdup_printf("/proc/%u/task/%u/%s", pid, tid, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static void prepare(struct image *image)
{
	image->monitor->any_traced = true;
	if (image->rows)
		return;
	image->rows = g_hash_table_new_full(NULL, NULL, NULL,
					    (GDestroyNotify)g_bytes_unref);
	for (int at = 0; at < MARKPOOL_NR_TREES; at++) {
		image->traced[at] = g_malloc0(MARKPOOL_TREE_BYTES(TREE_NODES));
		markpool_tree_init(image->traced[at], TREE_NODES);
	}
}

static void note_refused(const struct member *member, int error)
{
	struct monitor *monitor = member->image->monitor;

	if (monitor->options->asked &
	    (EVENT_BIT(EVENT_BLOCK) | EVENT_BIT(EVENT_SYSCALL)))
		monitor_refuse(
			member,
			"to see waits and system calls takes the module or ptrace, and ptrace was refused: %s",
			g_strerror(error));
	else
		run_note(
			monitor->run, NOTE_UNCHECKED,
			"waits and system calls that do not go through libc's usual functions, as ptrace was refused: %s",
			g_strerror(error));
}

bool tracer_is_due(const struct member *member, uint32_t index)
{
	return member->image->record->threads[index].tracing == TRACING_NONE &&
	       !member->leaving_ns && !member->image->monitor->is_copy &&
	       is_wanted(member, index);
}

void tracer_attach(struct member *member, uint32_t index, uint32_t tid)
{
	struct run_thread *thread = &member->image->record->threads[index];
	struct tracee tracee = { .member = member, .tid = tid, .index = index };
	struct monitor *monitor = member->image->monitor;

	tracee.inner_tid = member->image->record->slots.threads[index].tid;
	tracee.status = open_own(member->pid, tid, "status");
	tracee.memory = open_own(member->pid, tid, "mem");
	if (tracee.memory < 0 || tracee.status < 0 ||
	    ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD)) {
		int error = errno;

		if (error != ENOENT && error != ESRCH &&
		    (tracee.status < 0 || !tracee_is_dead(&tracee)))
			note_refused(member, error);
		thread->tracing = TRACING_REFUSED;
		close(tracee.memory);
		close(tracee.status);
		return;
	}
	/* It stops before its next system call, and tracer_resume() goes on. */
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	thread->tracing = TRACING_ON;
	prepare(member->image);
	tracer_forget(monitor, tid);
	g_hash_table_insert(monitor->tracees, GUINT_TO_POINTER(tid),
			    g_memdup2(&tracee, sizeof(tracee)));
}

static uint64_t now_ns(void)
{
	return g_get_monotonic_time() * 1000;
}

/* Counts the call that @tracee is in as @kind, and returns the node for that. */
static uint32_t record(struct tracee *tracee, enum markpool_event_kind kind)
{
	struct markpool_event event = tracee->event;
	const struct run_thread *thread = thread_of(tracee);
	struct image *image = tracee->member->image;
	uint32_t sched = thread->sched, node;
	uint64_t end_ns = now_ns();
	struct markpool_tree *tree;

	event.kind = kind;
	tree = image->traced[markpool_event_call_tree(&event)];
	node = markpool_event_place(&event, tree, tracee->frames, tracee->depth,
				    MARKPOOL_THREAD(event.thread->tid,
						    RUN_SCHED_POLICY(sched),
						    RUN_SCHED_PRIORITY(sched)),
				    thread->name);
	node = markpool_event_call(&event, tree, node,
				   kind == MARKPOOL_EVENT_BLOCK ?
					   tracee->call :
					   (uint32_t)tracee->call,
				   tracee->entered_ns, &tracee->last_wait);
	if (kind == MARKPOOL_EVENT_BLOCK)
		markpool_event_waited(tree, node, end_ns - tracee->entered_ns);
	return node;
}

static bool inherits(const struct __ptrace_syscall_info *info)
{
	uint64_t operation = info->entry.args[1] & FUTEX_CMD_MASK;

	return info->entry.nr == SYS_futex &&
	       (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2);
}

static void enter_call(struct tracee *tracee,
		       const struct __ptrace_syscall_info *info)
{
	struct image *image = tracee->member->image;
	struct markpool_event event =
		markpool_event_begin(&image->record->slots, tracee->index,
				     MARKPOOL_EVENT_SYSCALL, now_ns());

	if (!markpool_event_may_fail(&event) ||
	    event.context == MARKPOOL_CONTEXT_ORDINARY ||
	    tracee_bypasses(tracee))
		return;
	image->monitor->call_times.disturbed |= event.context ==
						MARKPOOL_CONTEXT_SCOPE;
	tracee->event = event;
	tracee->call = (uint32_t)info->entry.nr |
		       (inherits(info) ? MARKPOOL_WAIT_INHERITS : 0);
	tracee->entered_ns = now_ns();
	tracee_unwind(tracee);
	tracee->node = 0;
	if (run_forbids(image->monitor->plan, &event))
		tracee->node = record(tracee, MARKPOOL_EVENT_SYSCALL);
	tracee->sleeps = tracee_sleeps(tracee);
	tracee->entered_ns = now_ns();
}

static void leave_call(struct tracee *tracee)
{
	if (tracee->event.phase && tracee_sleeps(tracee) > tracee->sleeps + 1)
		record(tracee, MARKPOOL_EVENT_BLOCK);
	tracee->event.phase = MARKPOOL_PHASE_NONE;
}

/* A wait that the process's end cut short is recorded, as it may be the worst. */
void tracer_forget(struct monitor *monitor, uint32_t tid)
{
	struct tracee *tracee = NULL;

	if (!g_hash_table_steal_extended(monitor->tracees,
					 GUINT_TO_POINTER(tid), NULL,
					 (void **)&tracee))
		return;
	if (has_slot(tracee) && tracee->event.phase &&
	    now_ns() - tracee->entered_ns > SURE_WAIT_NS)
		record(tracee, MARKPOOL_EVENT_BLOCK);
	tracee_free(tracee);
}

void tracer_settle_copy(struct monitor *monitor, uint64_t age_ns)
{
	for_each_value(struct tracee, tracee, monitor->tracees) {
		struct image *image = tracee->member->image;
		struct markpool_tree *calls;

		if (!tracee->event.phase || !has_slot(tracee) ||
		    tracee->event.context != MARKPOOL_CONTEXT_REALTIME)
			continue;
		calls = image->traced[markpool_event_call_tree(&tracee->event)];
		if (monitor->is_asked &&
		    now_ns() - tracee->entered_ns > SURE_WAIT_NS + age_ns)
			record(tracee, MARKPOOL_EVENT_BLOCK);
		else if (tracee->node && calls->nodes[tracee->node].count)
			calls->nodes[tracee->node].count--;
	}
}

/* Returns whether the thread is still to be traced. */
static bool follow_call(struct tracee *tracee)
{
	struct __ptrace_syscall_info info = {};

	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_EXIT)
		restart_leave(tracee, &info);
	if (!has_slot(tracee))
		return false;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT)
		leave_call(tracee);
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return true;
	if (!is_wanted(tracee->member, tracee->index))
		return false;
	restart_enter(tracee, &info);
	enter_call(tracee, &info);
	return info.entry.nr != SYS_execve && info.entry.nr != SYS_execveat;
}

static void let_go(struct monitor *monitor, struct tracee *tracee)
{
	if (has_slot(tracee))
		thread_of(tracee)->tracing = TRACING_NONE;
	ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL);
	tracee->event.phase = MARKPOOL_PHASE_NONE;
	tracer_forget(monitor, tracee->tid);
}

int tracer_resume(struct monitor *monitor, uint32_t tid, int status)
{
	struct tracee *tracee =
		g_hash_table_lookup(monitor->tracees, GUINT_TO_POINTER(tid));
	bool is_event = status >> 8 == PTRACE_EVENT_STOP;
	long number = status & 0xff;

	/* A child that asks its parent to trace it gets no debugger from us. */
	if (!tracee) {
		ptrace(PTRACE_DETACH, tid, NULL,
		       number == SIGTRAP ? 0 : number);
		return 0;
	}
	if (is_event && number != SIGTRAP) {
		ptrace(PTRACE_LISTEN, tid, NULL, NULL);
		return (int)number;
	}
	if (number != SYSCALL_STOP) {
		restart_signalled(tracee, is_event ? 0 : (int)number);
		ptrace(PTRACE_SYSCALL, tid, NULL, is_event ? 0 : number);
	} else if (follow_call(tracee)) {
		ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
	} else {
		let_go(monitor, tracee);
	}
	return 0;
}
