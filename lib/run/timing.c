// SPDX-License-Identifier: MIT
/*
 * Writes scopes and waits to the run's ring.
 *
 * A wait is written as the module would write it, so that markctl has one reader.
 * What the module sees of the scheduler is worked out here from two clocks, and from
 * the kernel's sum of the time for which the thread has waited for a CPU. Those take
 * system calls, which no other sensor makes.
 */
#include "run/timing.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "run/event.h"
#include "run/libc.h"
#include "run/scopes.h"
#include "run/threads.h"

#define NS_PER_SECOND 1000000000

/* Less time off the CPU than this may be no more than the reading of the clocks. */
#define NOISE_NS 2000

/* A ring that has lost entries has each scope's stack again after this many calls. */
#define CALLS_PER_STACK 256

#define SITES_REMEMBERED 16
#define PASSAGES_REMEMBERED 8

/* A thread that polls writes no more than one pass of a wait in this time. */
#define PASS_GAP_NS 250000

/* A place from which a wait is called. */
struct passage {
	const void *from;
	/* Ours, which tells one path to @from from another. */
	const void *frame;
	uint64_t written_ns;
	uint32_t site;
	uint16_t depth;
};

struct moment {
	uint64_t wall_ns;
	uint64_t cpu_ns;
};

static MARK_TLS struct {
	/* Up to when its time off the CPU is accounted for. */
	struct moment since;
	uint64_t delay_ns; /* for how long it had waited for a CPU by then */
	uint32_t sites[SITES_REMEMBERED]; /* whose stacks it has written */
	uint32_t calls;
	struct passage passages[PASSAGES_REMEMBERED];
	uint32_t nr_passages; /* that it has ever met */
	bool in_scope;
	bool has_waited;
} own;

/* Whether this is a child, which has yet to bring in the ring. */
static bool is_unmapped;

static uint64_t ns_of(const struct timespec *time)
{
	return time->tv_sec * (uint64_t)NS_PER_SECOND + time->tv_nsec;
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	run_clock.read(clock, &now);
	return ns_of(&now);
}

static uint64_t wall_ns(void)
{
	return read_clock(CLOCK_MONOTONIC) + run_clock.offset_ns;
}

/* A seccomp filter may forbid it, and the thread then seems never to be off its CPU. */
static uint64_t cpu_ns(void)
{
	return mark_sandboxed ? wall_ns() : read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* libc's own open() and read() could be cancelled. */
static uint64_t delay_ns(void)
{
	long fd = mark_sandboxed ?
			  -1 :
			  libc()->syscall(SYS_openat, AT_FDCWD,
					  "/proc/thread-self/schedstat",
					  O_RDONLY | O_CLOEXEC);
	char text[64] = "";

	if (fd < 0)
		return 0;
	libc()->syscall(SYS_read, fd, text, sizeof(text) - 1);
	libc()->syscall(SYS_close, fd);
	return strtoull(strchrnul(text, ' '), NULL, 10);
}

static uint64_t off_cpu_ns(struct moment now)
{
	int64_t off = (int64_t)(now.wall_ns - own.since.wall_ns) -
		      (int64_t)(now.cpu_ns - own.since.cpu_ns);

	return off > NOISE_NS ? off : 0;
}

static void write_entry(const struct markpool_entry *entry, const __u64 *frames,
			unsigned int depth)
{
	markpool_ring_write(sensor.ring, RUN_RING_ENTRIES - 1, entry,
			    (struct markpool_stack){ frames, depth,
						     sensor.image });
}

static struct markpool_event begin(void)
{
	return markpool_event_begin(&sensor.record->slots, self.local.slot,
				    RUN_WAIT, run_now_ns());
}

static struct markpool_entry describe(const struct markpool_event *event,
				      unsigned int kind, uint64_t ns)
{
	struct markpool_entry entry = {
		.kind = kind,
		.cpu = RUN_NO_CPU,
		.ns = ns,
		.activity = {
			.task.tid = event->thread->tid,
			.task.policy = RUN_SCHED_POLICY(self.thread->sched),
			.task.priority = RUN_SCHED_PRIORITY(self.thread->sched),
			.task.flags = MARKPOOL_TASK_MEMBER,
			.own_tid = event->thread->tid,
			.source = sensor.image,
			.process = event->process->number,
			.signal = event->signal,
		},
	};

	memcpy(entry.activity.task.name, self.thread->name,
	       sizeof(self.thread->name) - 1);
	return entry;
}

/* Writes what time the thread has had off its CPU since that was last done. */
static void settle(const struct markpool_event *event, struct moment now)
{
	const struct markpool_entry entry = {
		.kind = RUN_ENTRY_OFF_CPU,
		.cpu = RUN_NO_CPU,
		.ns = now.wall_ns,
		.spell = { .tid = event->thread->tid,
			   .start_ns = own.since.wall_ns,
			   .ns = off_cpu_ns(now) },
	};

	if (entry.spell.ns && own.since.wall_ns)
		write_entry(&entry, NULL, 0);
	if (entry.spell.ns && own.has_waited)
		own.delay_ns = delay_ns();
	own.since = now;
}

static void get_ready(void)
{
	if (mark_likely(!is_unmapped))
		return;
	OWN_FAULTS;
	event_touch(sensor.ring, MARKPOOL_RING_BYTES(RUN_RING_ENTRIES));
	is_unmapped = false;
}

/* The frames lie on the program's stack, which may be a small one. */
static __attribute__((noinline)) void
write_with_stack(struct markpool_entry *entry, const void *from)
{
	__u64 frames[MARKPOOL_RING_DEPTH];
	unsigned int depth = mark_backtrace(frames, MARKPOOL_RING_DEPTH, from);

	if (entry->kind == MARKPOOL_ENTRY_SLEEP)
		entry->activity.site = markpool_stack_hash(frames, depth);
	else
		entry->ns = wall_ns();
	write_entry(entry, frames, depth);
}

void timing_enter_scope(uintptr_t site, const void *from)
{
	const struct markpool_event event = begin();
	struct markpool_entry entry = describe(&event, RUN_ENTRY_ENTER, 0);
	uint32_t hash = markpool_stack_hash(&(const __u64){ site }, 1);
	uint32_t *known = &own.sites[hash % SITES_REMEMBERED];
	int saved = errno;
	BYPASS;

	own.in_scope = markpool_event_may_fail(&event);
	if (!own.in_scope)
		return;
	get_ready();
	/* The wall clock is read last, so that reading the other is in no call. */
	if (timing_wants_waits()) {
		uint64_t cpu = cpu_ns();

		settle(&event, (struct moment){ wall_ns(), cpu });
	}
	entry.activity.site = hash;
	if (!(++own.calls % CALLS_PER_STACK))
		memset(own.sites, 0, sizeof(own.sites));
	if (*known == hash) {
		entry.ns = wall_ns();
		write_entry(&entry, NULL, 0);
	} else {
		OWN_FAULTS;

		write_with_stack(&entry, from);
	}
	*known = hash;
	errno = saved;
}

void timing_leave_scope(void)
{
	struct markpool_entry entry;
	struct markpool_event event;
	int saved = errno;
	BYPASS;

	if (!own.in_scope)
		return;
	own.in_scope = false;
	event = begin();
	entry = describe(&event, RUN_ENTRY_LEAVE, wall_ns());
	if (timing_wants_waits())
		settle(&event, (struct moment){ entry.ns, cpu_ns() });
	write_entry(&entry, NULL, 0);
	errno = saved;
}

/* The two switches around a wait, for which the CPU's other task is not known. */
static void write_switch(struct markpool_entry entry, bool arrives)
{
	const struct markpool_task task = entry.activity.task;

	entry.kind = MARKPOOL_ENTRY_SWITCH;
	entry.flags = 0;
	entry.tasks[arrives] = task;
	entry.tasks[!arrives] = (struct markpool_task){ 0 };
	write_entry(&entry, NULL, 0);
}

/* When a sleep that begins at @now is to end, or 0 if @wait is none. */
static uint64_t due_time(enum run_wait wait, const long *words, uint64_t now)
{
	const struct timespec *time;

	if (wait == RUN_WAIT_usleep)
		return now + (uint64_t)(useconds_t)words[0] * 1000;
	if (wait != RUN_WAIT_nanosleep && wait != RUN_WAIT_clock_nanosleep)
		return 0;
	time = (const struct timespec *)
		words[wait == RUN_WAIT_nanosleep ? 0 : 2];
	if (!time)
		return 0;
	if (wait == RUN_WAIT_nanosleep || !(words[1] & TIMER_ABSTIME))
		return now + ns_of(time);
	if ((clockid_t)words[0] == CLOCK_MONOTONIC)
		return ns_of(time) + run_clock.offset_ns;
	return ns_of(time) - read_clock((clockid_t)words[0]) + wall_ns();
}

static __attribute__((noinline)) struct passage *add_passage(const void *from,
							     const void *frame)
{
	struct passage *passage =
		&own.passages[own.nr_passages++ % PASSAGES_REMEMBERED];
	__u64 frames[MARKPOOL_RING_DEPTH];
	unsigned int depth = mark_backtrace(frames, MARKPOOL_RING_DEPTH, from);

	*passage = (struct passage){ from, frame, 0,
				     markpool_stack_hash(frames, depth),
				     depth };
	return passage;
}

static struct passage *find_passage(const void *from, const void *frame)
{
	for (struct passage *passage = own.passages;
	     passage < own.passages + PASSAGES_REMEMBERED; passage++)
		if (passage->from == from && passage->frame == frame)
			return passage;
	return add_passage(from, frame);
}

void timing_pass_wait(const void *from)
{
	struct markpool_entry entry = { .kind = RUN_ENTRY_PASS };
	struct markpool_event event;
	struct passage *passage;

	if (self.local.bypass || !self.local.slot || !processes_same())
		return;
	event = markpool_event_of(&sensor.record->slots, self.local.slot);
	if (markpool_context_of(event.thread) != MARKPOOL_CONTEXT_REALTIME)
		return;
	BYPASS;
	get_ready();
	passage = find_passage(from, __builtin_frame_address(0));
	entry.ns = wall_ns();
	if (entry.ns - passage->written_ns < PASS_GAP_NS)
		return;
	passage->written_ns = entry.ns;
	entry.activity = (struct markpool_activity){
		.own_tid = event.thread->tid,
		.source = sensor.image,
		.process = event.process->number,
		.site = passage->site,
		.call = passage->depth,
	};
	write_entry(&entry, NULL, 0);
}

struct timed_wait timing_begin_wait(enum run_wait wait, const long *words,
				    const void *from)
{
	struct timed_wait timed = { 0 };
	struct markpool_entry entry;
	struct markpool_event event;
	int saved = errno;

	if (sensor.plan.module)
		timing_pass_wait(from);
	if (sensor.plan.module || self.local.bypass || !threads_know_self())
		return timed;
	BYPASS;
	event = begin();
	timed.is_early = markpool_event_is_early(&event);
	timed.is_timed = event.thread->tid &&
			 (timed.is_early ||
			  (event.context != MARKPOOL_CONTEXT_ORDINARY &&
			   markpool_event_may_fail(&event)));
	if (!timed.is_timed) {
		if (!event.process->exiting)
			timing_end();
		return timed;
	}
	get_ready();
	entry = describe(&event, MARKPOOL_ENTRY_SLEEP, wall_ns());
	if (!own.has_waited)
		own.delay_ns = delay_ns();
	own.has_waited = true;
	settle(&event, (struct moment){ entry.ns, cpu_ns() });
	entry.flags = RUN_ENTRY_NO_SLEEP;
	if (event.context == MARKPOOL_CONTEXT_REALTIME)
		entry.flags |= MARKPOOL_ENTRY_REALTIME;
	entry.activity.call = RUN_FIRST_WAIT + wait;
	write_with_stack(&entry, from);
	write_switch(entry, false);
	timed.yields_period = wait == RUN_WAIT_sched_yield &&
			      entry.activity.task.policy == SCHED_DEADLINE;
	timed.due_ns = words ? due_time(wait, words, wall_ns()) : 0;
	errno = saved;
	return timed;
}

/* Gives @wake the time from which the thread could have run, if it slept at all. */
static void find_wake(struct markpool_entry *wake,
		      const struct timed_wait *wait)
{
	const struct moment now = { wake->ns, cpu_ns() };
	uint64_t off = mark_sandboxed ? now.wall_ns - own.since.wall_ns :
					off_cpu_ns(now);
	uint64_t delay = off ? delay_ns() : 0;
	uint64_t queued =
		wait->yields_period ? 0 : delay - MIN(own.delay_ns, delay);

	if (off <= queued + NOISE_NS) {
		wake->flags |= RUN_ENTRY_NO_SLEEP;
		return;
	}
	wake->wake.due_ns = now.wall_ns - queued;
	wake->wake.due_ns = MIN(wait->due_ns ?: now.wall_ns, wake->wake.due_ns);
	own.since = now;
	own.delay_ns = delay;
}

void timing_end_wait(const struct timed_wait *wait)
{
	struct markpool_entry wake = { .kind = MARKPOOL_ENTRY_WAKE,
				       .flags = MARKPOOL_ENTRY_BY_INTERRUPT,
				       .cpu = RUN_NO_CPU,
				       .ns = wall_ns(),
				       .wake.cpu = RUN_NO_CPU };
	struct markpool_event event;
	int saved = errno;
	BYPASS;

	/* A signal's handler may have forked, or ended the thread's check. */
	if (!own.has_waited)
		return;
	event = begin();
	wake.wake.tid = event.thread->tid;
	if (wait->is_early && !markpool_event_may_fail(&event))
		wake.flags |= MARKPOOL_ENTRY_EARLY;
	find_wake(&wake, wait);
	write_entry(&wake, NULL, 0);
	write_switch(describe(&event, 0, wake.ns), true);
	errno = saved;
}

void timing_end(void)
{
	struct markpool_entry entry;
	struct markpool_event event;
	BYPASS;

	if (!own.has_waited || !self.local.slot)
		return;
	own.has_waited = false;
	event = begin();
	entry = describe(&event, MARKPOOL_ENTRY_END, wall_ns());
	write_entry(&entry, NULL, 0);
}

void timing_forget(void)
{
	own = (typeof(own)){ 0 };
	is_unmapped = true;
}
