// SPDX-License-Identifier: MIT
/* What can be learnt of a process's threads only from outside. */
#include "monitor/threads.h"

#include <sched.h>
#include <stdatomic.h>

#include "monitor/proc.h"
#include "monitor/tracer.h"

/* A thread that changes its own name or policy updates its slot just afterwards. */
#define SETTLE_US 1000

/* A count that starts this long after the check may have missed something. */
#define SLOW_START_NS 100000000

/* One thread of a live member. */
struct subject {
	struct member *member;
	struct run_record *record;
	const struct run_plan *plan;
	uint32_t index;
	struct markpool_thread_slot *slot;
	struct run_thread *thread;
};

/* Moves @at, which starts as { .member = ... }, to the next of its threads. */
static bool next_thread(struct subject *at)
{
	struct run_record *record = at->member->image->record;

	at->record = record;
	at->plan = at->member->image->monitor->plan;
	while (++at->index < MIN(record->threads_end, MARKPOOL_THREAD_SLOTS)) {
		at->slot = &record->slots.threads[at->index];
		at->thread = &record->threads[at->index];
		if (at->thread->owner == at->member->index + 1)
			return true;
	}
	return false;
}

/* 0 for a slot that is shared, or whose thread has yet to start. */
static uint32_t tid_of(const struct subject *at)
{
	uint32_t tid = __atomic_load_n(&at->slot->tid, __ATOMIC_ACQUIRE);

	return tid && at->member->nested ?
		       proc_outer_tid(at->member->pid, tid) :
		       tid;
}

/* Only the kind of @event need be set. */
static void tally(const struct subject *at, struct markpool_event event,
		  int64_t amount)
{
	enum run_kind kind = event.kind;
	GArray *tallies = at->member->tallies;
	uint32_t sched = kind == RUN_CHECKED ? at->thread->checked_sched :
					       at->thread->sched;
	struct tally fresh = { MARKPOOL_THREAD(
				       at->slot->listed ? at->slot->tid : 0,
				       RUN_SCHED_POLICY(sched),
				       RUN_SCHED_PRIORITY(sched)),
			       "",
			       kind,
			       event.signal,
			       event.context,
			       event.phase == MARKPOOL_PHASE_FIRST_CALL,
			       amount,
			       0 };

	memcpy(fresh.name,
	       kind == RUN_CALLED || event.context == MARKPOOL_CONTEXT_SCOPE ?
		       at->thread->name :
		       at->thread->checked_name,
	       sizeof(fresh.name) - 1);
	for_each_item(struct tally, known, tallies) {
		if (kind == RUN_POPULATED &&
		    !memcmp(known, &fresh, offsetof(struct tally, amount))) {
			known->amount += amount;
			return;
		}
	}
	g_array_append_val(tallies, fresh);
}

static void review(const struct subject *at, bool ending, uint64_t now)
{
	int64_t checked_ns =
		run_thread_review(at->record, at->plan, at->index, ending, now);

	if (checked_ns >= 0)
		tally(at, (struct markpool_event){ .kind = RUN_CHECKED },
		      checked_ns);
}

static void release(const struct subject *at, uint64_t now)
{
	/* Nothing reports such a thread's end, so it dates from the last sweep. */
	if (at->thread->foreign)
		now = MAX(at->member->image->monitor->swept_ns,
			  at->thread->selected_ns);
	review(at, true, now);
	/* It was not cut short if its process went on to exec, or still runs. */
	if (!at->member->replaced && !at->member->image->monitor->is_copy &&
	    run_thread_cut_short(at->record, at->plan, at->index))
		tally(at, (struct markpool_event){ .kind = RUN_CUT_SHORT }, 1);
	if (at->slot->scope.calls)
		tally(at, (struct markpool_event){ .kind = RUN_CALLED },
		      (int64_t)MIN(at->slot->scope.calls, 1ULL << 47));
	run_thread_release(at->record, at->index);
}

static bool read_scheduling(uint32_t tid, uint32_t *sched)
{
	struct sched_param param = { 0 };
	int policy = sched_getscheduler((pid_t)tid);

	*sched = run_sched(policy, sched_getparam((pid_t)tid, &param) ?
					   0 :
					   param.sched_priority);
	return policy >= 0;
}

struct run_heritage threads_describe(uint32_t pid)
{
	struct run_heritage heritage = { .process.sealed_ns = MARKPOOL_NEVER };

	if (!read_scheduling(pid, &heritage.sched))
		heritage.sched = 0;
	proc_thread_name(pid, pid, heritage.name);
	return heritage;
}

/*
 * Returns whether the slot is still at @version after a pause, in which case the
 * thread did not make the change itself.
 */
static bool stays_behind(const struct subject *at, uint32_t version)
{
	if (at->thread->version == version)
		g_usleep(SETTLE_US);
	return at->thread->version == version;
}

/* A change that we learn of late may have let heap calls by. */
static void catch_up(const struct subject *at, uint64_t since_ns)
{
	bool was_selected = at->slot->due_ns != MARKPOOL_NEVER;
	uint64_t now = run_now_ns();

	review(at, false, now);
	if (!was_selected &&
	    markpool_check_start(member_slot(at->member), at->slot) <=
		    now + (now - since_ns) &&
	    at->member->image->calls_seen[at->index] !=
		    at->thread->calls[0] + at->thread->calls[1])
		member_process(at->member)->missed = true;
}

/* A thread that is demoted from outside still counts as real-time code. */
static void poll_policy(const struct subject *at, uint32_t tid)
{
	uint32_t version = at->thread->version, was = at->thread->sched, sched;

	if (!read_scheduling(tid, &sched) || (uint16_t)sched == (uint16_t)was ||
	    !stays_behind(at, version))
		return;
	sched &= ~RUN_SCHED_ASKED(0x7f);
	sched |= was & ~(RUN_SCHED_ASKED(0x7f) | RUN_SCHED_RESET | UINT16_MAX);
	sched |= RUN_SCHED_ASKED(RUN_SCHED_PRIORITY(sched) ?:
					 RUN_SCHED_ASKED_PRIORITY(was));
	if (atomic_compare_exchange_strong(&at->thread->sched, &was, sched))
		catch_up(at, at->member->image->monitor->polled_ns);
}

static void poll_name(const struct subject *at, uint32_t tid)
{
	uint32_t version = at->thread->version;
	char name[sizeof(at->thread->name)];

	if (!proc_thread_name(at->member->pid, tid, name)) {
		if (at->thread->foreign)
			release(at, run_now_ns());
	} else if (strncmp(name, at->thread->name, sizeof(name)) &&
		   stays_behind(at, version)) {
		memcpy(at->thread->name, name, sizeof(name));
		catch_up(at, at->member->image->monitor->swept_ns);
	}
}

/* A count from /proc is for the whole thread, whatever scope it is in just now. */
static struct markpool_event fault_at(const struct subject *at, uint64_t now)
{
	struct markpool_event fault =
		markpool_event_of(&at->record->slots, at->index);

	fault.kind = MARKPOOL_EVENT_FAULT;
	fault.phase = markpool_event_phase(&fault, now);
	fault.kind = RUN_POPULATED;
	return fault;
}

static void credit(const struct subject *at, uint32_t total, uint64_t now)
{
	struct markpool_event fault = fault_at(at, now);
	uint32_t silent = total - MARKPOOL_PEEK(at->slot->faults_seen);
	int32_t more =
		silent - atomic_exchange(&at->thread->faults_base, silent);

	if (more && markpool_event_may_fail(&fault))
		tally(at, fault, more);
}

static void poll_faults(const struct subject *at, uint32_t tid, bool count)
{
	uint32_t seen = MARKPOOL_PEEK(at->slot->faults_seen), total;
	uint32_t version = at->thread->version;
	bool counting = at->thread->counting;
	uint64_t now = run_now_ns();
	struct markpool_event fault = fault_at(at, now);

	if ((counting && !count) || !markpool_event_may_fail(&fault) ||
	    !proc_thread_faults(at->member->pid, tid, &total) ||
	    at->thread->version != version)
		return;
	if (counting) {
		credit(at, total, now);
		return;
	}
	at->thread->faults_base = total - seen;
	at->thread->counting = true;
	if (!at->plan->pin && !at->member->own_seal &&
	    now - MAX(markpool_check_start(fault.process, at->slot),
		      at->thread->selected_ns) >
		    SLOW_START_NS)
		at->member->uncounted = true;
}

uint64_t threads_last_start(const struct member *member, uint64_t now)
{
	struct subject at = { .member = (struct member *)member };
	struct monitor *monitor = member->image->monitor;
	uint64_t last = 0;

	while (next_thread(&at)) {
		uint64_t start = monitor->plan->when == WHEN_REALTIME ?
					 markpool_check_start(
						 member_slot(member), at.slot) :
					 member_slot(member)->sealed_ns;

		if (start <= now)
			last = MAX(last, start);
		else
			monitor->due_ns = MIN(monitor->due_ns, start);
	}
	return last;
}

static bool is_wanted(const struct member *member, uint32_t tid)
{
	const struct run_plan *plan = member->image->monitor->plan;
	const bool realtime = run_needs_realtime(plan, member_process(member));
	char name[16];
	uint32_t sched;

	if (realtime &&
	    !(read_scheduling(tid, &sched) && sched & RUN_SCHED_REALTIME))
		return false;
	/* The kernel's workers for io_uring run none of the program's code. */
	return proc_thread_name(member->pid, tid, name) &&
	       !g_str_has_prefix(name, "iou-") &&
	       (*plan->threads ? run_name_matches(plan->threads, name) :
				 realtime);
}

/*
 * A thread that was not made through us takes a slot at its first heap call. Until
 * then nothing else of it is checked. One that is ending has none for a moment.
 */
static void find_strangers(struct member *member, GHashTable *known)
{
	g_autoptr(GArray) tids = proc_threads(member->pid);
	uint32_t before = member->stranger;

	member->stranger = 0;
	for_each_item(const uint32_t, tid, tids) {
		if (*tid == member->pid ||
		    g_hash_table_contains(known, GUINT_TO_POINTER(*tid)) ||
		    !is_wanted(member, *tid))
			continue;
		member->unwatched |= *tid == before;
		member->stranger = member->stranger ?: *tid;
	}
}

void threads_trace(struct member *member)
{
	struct subject at = { .member = member };

	while (member->image->monitor->plan->trace && next_thread(&at))
		if (tracer_is_due(member, at.index) && tid_of(&at))
			tracer_attach(member, at.index, tid_of(&at));
}

void threads_poll(struct member *member, unsigned int tasks)
{
	const struct run_plan *plan = member->image->monitor->plan;
	struct subject at = { .member = member };
	g_autoptr(GHashTable) known = NULL;

	if (tasks & THREADS_NAMES &&
	    run_selects_in(plan, member_process(member)) &&
	    plan->forbidden & 1U << MARKPOOL_EVENT_FAULT &&
	    member_slot(member)->sealed_ns <= run_now_ns() &&
	    !member_slot(member)->exiting)
		known = g_hash_table_new(NULL, NULL);
	while (next_thread(&at)) {
		uint32_t tid = tid_of(&at);

		if (known)
			g_hash_table_add(known, GUINT_TO_POINTER(tid));
		if (!tid || at.slot->ending)
			continue;
		if (tasks & THREADS_POLICIES)
			poll_policy(&at, tid);
		if (tasks & THREADS_NAMES)
			poll_name(&at, tid);
		poll_faults(&at, tid, tasks & THREADS_FAULTS);
		if (tasks & (at.plan->when == WHEN_REALTIME ? THREADS_POLICIES :
							      THREADS_NAMES))
			member->image->calls_seen[at.index] =
				at.thread->calls[0] + at.thread->calls[1];
	}
	if (known)
		find_strangers(member, known);
	threads_trace(member);
}

/* The module counts faults as a thread exits. Without it, /proc may have them. */
static void count_last_faults(const struct subject *at, uint64_t now)
{
	struct markpool_event fault = fault_at(at, now);
	uint32_t total = at->slot->faults_total;

	if (!at->slot->tid || at->member->leaving_ns ||
	    !markpool_event_may_fail(&fault))
		return;
	if (at->thread->counting &&
	    (total ||
	     (!at->member->replaced &&
	      proc_thread_faults(at->member->pid, tid_of(at), &total))))
		credit(at, total, now);
	else if (!fault.signal)
		at->member->uncounted = true;
}

void threads_finish(struct member *member, uint64_t now)
{
	struct subject at = { .member = member };
	uint32_t shared = member_process(member)->shared_slot;

	while (next_thread(&at)) {
		if (at.index == shared) {
			run_thread_release(at.record, at.index);
			continue;
		}
		count_last_faults(&at, now);
		release(&at, now);
	}
}

void threads_forget_calls(struct member *member)
{
	struct subject at = { .member = member };

	while (next_thread(&at)) {
		memset(at.thread->calls, 0, sizeof(at.thread->calls));
		member->image->calls_seen[at.index] = 0;
	}
}
