/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The path of an event into a record: one source for the module and the preload.
 *
 * A sensor asks markpool_event_begin() whether the event matters, unwinds the
 * stack if it does, and calls markpool_event_place() and markpool_event_count().
 * Between those two it may step down through a detail: a MARKPOOL_KIND_SYSCALL,
 * say. Waits and system calls can fail a run only in real-time code, which the
 * event's context tells. scope.h has how a thread enters a scope.
 *
 * The slots lie in shared memory, so nothing here trusts what they hold.
 */
#ifndef MARKPOOL_EVENT_H
#define MARKPOOL_EVENT_H

#include <common/calltree.h>
#include <linux/markpool_monitor.h>

#define MARKPOOL_PEEK(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)

/**
 * struct markpool_event - Something that the calling thread has done
 * @thread: The thread's slot.
 * @process: Its process's slot.
 * @kind: An enum markpool_event_kind, or a kind of the preload's own.
 * @phase: How it is to be judged.
 * @context: What kind of code the thread is running.
 * @signal: In a reprieve, the process's count of signals; else 0.
 * @allowed: Whether it is in a MARK_ALLOW_SCOPE. A sensor also sets this if its
 *	stack passes through a range that allows its kind.
 */
struct markpool_event {
	struct markpool_thread_slot *thread;
	struct markpool_process_slot *process;
	unsigned int kind;
	enum markpool_phase phase;
	enum markpool_context context;
	__u16 signal;
	__u16 allowed;
};

/* When the check of a thread begins, which may be never. */
static inline __u64
markpool_check_start(const struct markpool_process_slot *process,
		     const struct markpool_thread_slot *thread)
{
	__u64 sealed = MARKPOOL_PEEK(process->sealed_ns);
	__u64 due = MARKPOOL_PEEK(thread->due_ns);

	return sealed > due ? sealed : due;
}

/*
 * When the check of its scopes begins. They are checked on any thread, so only a
 * grace can put that off beyond the seal.
 */
static inline __u64
markpool_scope_start(const struct markpool_process_slot *process,
		     const struct markpool_thread_slot *thread)
{
	if (MARKPOOL_PEEK(process->early_scopes))
		return 0;
	return MARKPOOL_PEEK(thread->due_ns) == MARKPOOL_NEVER ?
		       MARKPOOL_PEEK(process->sealed_ns) :
		       markpool_check_start(process, thread);
}

static inline enum markpool_context
markpool_context_of(const struct markpool_thread_slot *thread)
{
	if (MARKPOOL_PEEK(thread->scope.depth))
		return MARKPOOL_CONTEXT_SCOPE;
	return MARKPOOL_PEEK(thread->realtime) ? MARKPOOL_CONTEXT_REALTIME :
						 MARKPOOL_CONTEXT_ORDINARY;
}

/* This is the one rule for whether an event counts. */
static inline enum markpool_phase
markpool_event_phase(struct markpool_event *event, __u64 now)
{
	const struct markpool_process_slot *process = event->process;
	__u64 start = event->context == MARKPOOL_CONTEXT_SCOPE ?
			      markpool_scope_start(process, event->thread) :
			      markpool_check_start(process, event->thread);

	if (now < start && now < MARKPOOL_PEEK(process->sealed_ns))
		return MARKPOOL_PHASE_NONE;
	if (start == MARKPOOL_NEVER)
		return MARKPOOL_PHASE_UNCHECKED;
	if (MARKPOOL_PEEK(event->thread->ending) ||
	    MARKPOOL_PEEK(process->exiting))
		return MARKPOOL_PHASE_SHUTDOWN;
	if (now < start || (event->kind == MARKPOOL_EVENT_FAULT &&
			    MARKPOOL_PEEK(process->pinned_ns) < start))
		return MARKPOOL_PHASE_WARMUP;
	/* The count of signals is stored before the reprieve. */
	if (now >= __atomic_load_n(&process->reprieve_ns, __ATOMIC_ACQUIRE))
		return MARKPOOL_PHASE_LATE;
	event->signal = MARKPOOL_PEEK(process->signals);
	return MARKPOOL_PHASE_SHUTDOWN;
}

/* An event that so far has only its slots: those of the thread at @index. */
static inline struct markpool_event
markpool_event_of(struct markpool_slots *slots, __u32 index)
{
	struct markpool_event event = {
		.thread = &slots->threads[index % MARKPOOL_THREAD_SLOTS]
	};

	event.process = &slots->processes[MARKPOOL_PEEK(event.thread->process) %
					  MARKPOOL_PROCESS_SLOTS];
	return event;
}

/* An event of @kind at the time @now, by the thread that has slot @index. */
static inline struct markpool_event
markpool_event_begin(struct markpool_slots *slots, __u32 index,
		     unsigned int kind, __u64 now)
{
	struct markpool_event event = markpool_event_of(slots, index);

	event.kind = kind;
	event.context = markpool_context_of(event.thread);
	event.allowed = !!MARKPOOL_PEEK(event.thread->scope.allow_depth);
	event.phase = markpool_event_phase(&event, now);
	return event;
}

/*
 * A scope's first call may take some minor faults, for its code and its stack.
 * Returns how many of the @faults that @event stands for are excused so. If any
 * are, its phase becomes MARKPOOL_PHASE_FIRST_CALL.
 */
static inline __u32 markpool_event_spare(struct markpool_event *event,
					 __u32 faults)
{
	__u32 spare = MARKPOOL_PEEK(event->thread->scope.spare_faults);

	if (event->context != MARKPOOL_CONTEXT_SCOPE || !spare || !faults ||
	    event->allowed ||
	    (event->phase != MARKPOOL_PHASE_LATE && !event->signal))
		return 0;
	if (faults > spare)
		faults = spare;
	event->thread->scope.spare_faults = spare - faults;
	event->phase = MARKPOOL_PHASE_FIRST_CALL;
	event->signal = 0;
	return faults;
}

/* Whether the event fails the run, as far as a sensor can tell. */
static inline int markpool_event_is_late(const struct markpool_event *event)
{
	return event->phase == MARKPOOL_PHASE_LATE && !event->allowed;
}

static inline __u64 markpool_event_tag(const struct markpool_event *event)
{
	return MARKPOOL_EVENT(event->kind,
			      MARKPOOL_PEEK(event->process->number),
			      event->allowed, event->signal) |
	       MARKPOOL_EVENT_IN(event->context);
}

/*
 * Steps down from the root through the stack at @frames, innermost first, and
 * then through the thread, which is a MARKPOOL_THREAD() and its @name, the phase
 * and the tag. Returns the node, or MARKPOOL_NO_NODE.
 */
static inline __u32 markpool_event_place(const struct markpool_event *event,
					 struct markpool_tree *tree,
					 const __u64 *frames,
					 unsigned int depth, __u64 thread,
					 const char name[16])
{
	__u32 node = markpool_tree_stack(tree, 0, frames, depth);

	/* Unlisted threads share the id 0, so that they cannot fill the tree. */
	if (!MARKPOOL_PEEK(event->thread->listed))
		thread &= ~0xffffffffULL;
	node = markpool_tree_child(tree, node, thread);
	node = markpool_tree_name(tree, node, name);
	node = markpool_tree_child(
		tree, node, MARKPOOL_FRAME(MARKPOOL_KIND_PHASE, event->phase));
	return markpool_tree_child(tree, node,
				   MARKPOOL_FRAME(MARKPOOL_KIND_TAG,
						  markpool_event_tag(event)));
}

/*
 * Counts the event at @node, which may be MARKPOOL_NO_NODE. Returns nonzero if
 * it is the node's first. An event that may yet fail the run is also counted in
 * its thread's or its process's slot.
 */
static inline int markpool_event_count(const struct markpool_event *event,
				       struct markpool_tree *tree, __u32 node,
				       __u64 now)
{
	struct markpool_process_slot *process = event->process;

	if (event->kind < MARKPOOL_EVENT_USER &&
	    event->context == MARKPOOL_CONTEXT_SCOPE &&
	    markpool_event_is_late(event))
		event->thread->scope.late[event->kind]++;
	if (!event->allowed && event->phase == MARKPOOL_PHASE_WARMUP)
		__atomic_fetch_or(&event->thread->warm_up, 1U << event->kind,
				  __ATOMIC_RELAXED);
	if (!event->allowed && event->signal && node == MARKPOOL_NO_NODE &&
	    !__atomic_fetch_add(&process->lost, 1, __ATOMIC_RELAXED))
		__atomic_store_n(&process->lost_signal, event->signal,
				 __ATOMIC_RELAXED);
	if (!markpool_tree_count(tree, node, 1))
		return 0;
	markpool_tree_note(tree, node, MARKPOOL_NOTE_FIRST, now / 1000);
	return 1;
}

/* Whether the event is late, or will be if its process outlives a signal. */
static inline int markpool_event_may_fail(const struct markpool_event *event)
{
	return event->phase == MARKPOOL_PHASE_LATE || event->signal;
}

/* Whether its thread is real-time code whose check has yet to begin. */
static inline int markpool_event_is_early(const struct markpool_event *event)
{
	return event->context == MARKPOOL_CONTEXT_REALTIME &&
	       event->phase <= MARKPOOL_PHASE_WARMUP &&
	       MARKPOOL_PEEK(event->thread->due_ns) != MARKPOOL_NEVER;
}

/* The tree for a sleep or a system call. */
static inline enum markpool_monitor_tree
markpool_event_call_tree(const struct markpool_event *event)
{
	int harmless = event->allowed ||
		       event->context == MARKPOOL_CONTEXT_ORDINARY;

	if (event->kind == MARKPOOL_EVENT_BLOCK)
		return harmless ? MARKPOOL_TREE_BLOCKS : MARKPOOL_TREE_WAITS;
	return harmless ? MARKPOOL_TREE_EXCUSED : MARKPOOL_TREE_SYSCALLS;
}

/*
 * Counts a sleep or a system call that has been placed at @node, and returns its
 * own node. @call is the value of its MARKPOOL_KIND_SYSCALL. The thread keeps
 * @last_wait, by which a loop's sleeps can be told from the rest.
 */
static inline __u32 markpool_event_call(const struct markpool_event *event,
					struct markpool_tree *tree, __u32 node,
					__u64 call, __u64 now, __u32 *last_wait)
{
	__u32 wait;

	node = markpool_tree_child(tree, node,
				   MARKPOOL_FRAME(MARKPOOL_KIND_SYSCALL, call));
	markpool_event_count(event, tree, node, now);
	if (event->kind != MARKPOOL_EVENT_BLOCK ||
	    event->context != MARKPOOL_CONTEXT_REALTIME ||
	    call & MARKPOOL_WAIT_INHERITS)
		return node;
	markpool_tree_max(tree, node, MARKPOOL_NOTE_LAST, now / 1000);
	wait = 2 * node + (event->allowed ? 1 : 0);
	if (*last_wait != wait)
		markpool_tree_sum(tree, node, MARKPOOL_NOTE_TURNS, 1);
	*last_wait = wait;
	return node;
}

/* A wait that was counted at @node has ended, after @ns. */
static inline void markpool_event_waited(struct markpool_tree *tree, __u32 node,
					 __u64 ns)
{
	markpool_tree_sum(tree, node, MARKPOOL_NOTE_TOTAL, ns);
	markpool_tree_max(tree, node, MARKPOOL_NOTE_LONGEST, ns);
}

#endif /* MARKPOOL_EVENT_H */
