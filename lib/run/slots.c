// SPDX-License-Identifier: MIT
/*
 * The life of the slots that say when a process or a thread is checked. Both
 * markctl and libmark-run link this file: each acts on what it learns first.
 */
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "run/protocol.h"

#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define REPLACE(place, was, value)                                  \
	__atomic_compare_exchange_n(&(place), &(was), value, false, \
				    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

/* SCHED_DEADLINE has no priority, and runs ahead of all that have one. */
#define DEADLINE_PRIORITY 100

uint32_t run_sched(int policy, int priority)
{
	int plain = policy & ~SCHED_RESET_ON_FORK;
	bool realtime = plain == SCHED_FIFO || plain == SCHED_RR ||
			plain == SCHED_DEADLINE;

	return RUN_SCHED(plain, (uint8_t)priority) |
	       RUN_SCHED_ASKED(plain == SCHED_DEADLINE ? DEADLINE_PRIORITY :
							 priority & 0x7f) |
	       (realtime ? RUN_SCHED_REALTIME : 0) |
	       (policy != plain ? RUN_SCHED_RESET : 0);
}

static bool claim(_Atomic uint32_t *word, uint32_t value)
{
	uint32_t free = 0;

	return !*word && atomic_compare_exchange_strong(word, &free, value);
}

static uint32_t process_of(const struct run_record *record, uint32_t thread)
{
	return record->slots.threads[thread].process % MARKPOOL_PROCESS_SLOTS;
}

static uint32_t find_thread_slot(struct run_record *record, uint32_t process)
{
	for (uint32_t index = 1; index < MARKPOOL_THREAD_SLOTS; index++) {
		uint32_t end = record->threads_end;

		if (!claim(&record->threads[index].owner, process + 1))
			continue;
		while (end <= index &&
		       !atomic_compare_exchange_weak(&record->threads_end, &end,
						     index + 1))
			;
		record->slots.threads[index] = (struct markpool_thread_slot){
			.due_ns = MARKPOOL_NEVER,
			.process = process,
		};
		return index;
	}
	return 0;
}

uint32_t run_thread_claim(struct run_record *record,
			  const struct run_plan *plan, uint32_t process,
			  const struct run_heritage *heritage)
{
	uint32_t index = find_thread_slot(record, process);
	struct run_thread *thread = &record->threads[index];
	uint64_t now = run_now_ns();

	if (!index) {
		record->processes[process].crowded = true;
		return 0;
	}
	record->slots.threads[index].listed =
		record->nr_listed < RUN_LISTED_THREADS && ++record->nr_listed;
	thread->attention = plan->holders || plan->within ? ATTENTION_ALWAYS :
							    0;
	thread->sched = heritage->sched;
	thread->realtime_ns = heritage->realtime_ns;
	thread->checked = false;
	thread->rank = 0;
	thread->ranked = 0;
	thread->foreign = false;
	thread->has_scopes = false;
	thread->tracing = TRACING_NONE;
	memcpy(thread->name, heritage->name, sizeof(thread->name));
	run_thread_review(record, plan, index, false, now);
	/* A new thread has taken no fault yet. */
	thread->faults_base = 0;
	thread->counting =
		markpool_check_start(&record->slots.processes[process],
				     &record->slots.threads[index]) <=
		MIN(now, record->slots.processes[process].pinned_ns);
	return index;
}

void run_thread_release(struct run_record *record, uint32_t index)
{
	struct markpool_thread_slot *slot = &record->slots.threads[index];
	struct run_thread *thread = &record->threads[index];
	uint32_t process = process_of(record, index);
	uint64_t longest = 0;

	if (record->slots.processes[process].sealed_ns <= run_now_ns()) {
		_Atomic uint64_t *totals = record->processes[process].unchecked;

		totals[0] += thread->calls[0];
		totals[1] += thread->calls[1];
		totals[2] += slot->faults_unchecked;
	}
	while (longest < slot->scope.longest &&
	       !atomic_compare_exchange_weak(
		       &record->processes[process].longest_call, &longest,
		       slot->scope.longest))
		;
	memset(thread->calls, 0, sizeof(thread->calls));
	STORE(slot->tid, 0);
	STORE(slot->due_ns, MARKPOOL_NEVER);
	thread->counting = false;
	thread->owner = 0;
}

static void fill_process_slot(struct markpool_process_slot *slot,
			      const struct run_plan *plan,
			      const struct run_heritage *heritage, uint64_t now)
{
	*slot = heritage->process;
	slot->lost = 0;
	slot->first_faults = plan->first_faults;
	slot->early_scopes = plan->when == WHEN_CALLED;
	/* The child of a sealed process is sealed. Any other has its own wait. */
	if (slot->sealed_ns <= now)
		return;
	slot->pinned_ns = plan->pin ? 0 : MARKPOOL_NEVER;
	if (plan->when == WHEN_TIME)
		slot->sealed_ns = now + plan->when_ns;
	else if (plan->when == WHEN_REALTIME)
		slot->sealed_ns = now;
}

int run_process_claim(struct run_record *record, const struct run_plan *plan,
		      const struct run_heritage *heritage, int32_t pid)
{
	struct run_process *process = record->processes;
	struct markpool_process_slot *slot;
	uint64_t now = run_now_ns();
	uint32_t index, shared;

	while (!claim(&process->state, PROCESS_CLAIMED))
		if (++process == record->processes + MARKPOOL_PROCESS_SLOTS)
			return -1;
	index = process - record->processes;
	shared = find_thread_slot(record, index);
	if (!shared) {
		process->state = PROCESS_FREE;
		return -1;
	}
	*process = (struct run_process){ .state = PROCESS_CLAIMED,
					 .pid = pid,
					 .shared_slot = shared,
					 .started_ns = now,
					 .narrowed_ns = heritage->narrowed_ns };
	memcpy(process->name, heritage->name, sizeof(process->name));
	slot = &record->slots.processes[index];
	fill_process_slot(slot, plan, heritage, now);
	slot->number = record->nr_numbers++;
	process->signals[slot->signals % RUN_SIGNAL_TIMES] = heritage->signal;
	process->exit_ns = slot->exiting ? now : 0;

	memcpy(record->threads[shared].name, heritage->name,
	       sizeof(heritage->name));
	record->threads[shared].sched = 0;
	record->threads[shared].rank = ROLE_HOLDS;
	record->threads[shared].roles = ROLE_HOLDS;
	record->threads[shared].attention = ATTENTION_ALWAYS;
	if (!run_selects_in(plan, process))
		STORE(record->slots.threads[shared].due_ns, 0);
	return (int)index;
}

static uint64_t patterns_met(const struct run_plan *plan,
			     const struct run_thread *thread)
{
	char name[sizeof(thread->name)] = "";

	memcpy(name, thread->name, sizeof(name) - 1);
	return run_name_matches(plan->threads, name);
}

/* The grace runs from the first request, so brief spells of priority add up. */
static uint64_t due_time(const struct run_plan *plan,
			 const struct run_process *process,
			 struct run_thread *thread, uint64_t now)
{
	uint64_t none = 0;

	if (*plan->threads && !patterns_met(plan, thread))
		return MARKPOOL_NEVER;
	if (run_needs_realtime(plan, process) &&
	    !(thread->sched & RUN_SCHED_REALTIME))
		return MARKPOOL_NEVER;
	if (plan->when != WHEN_REALTIME)
		return plan->within && !*plan->threads ? MARKPOOL_NEVER : 0;
	atomic_compare_exchange_strong(&thread->realtime_ns, &none, now);
	return MIN(thread->realtime_ns + plan->when_ns,
		   process->narrowed_ns ?: MARKPOOL_NEVER);
}

/* @now, or the start of the process's exit or reprieve if it is in one. */
static uint64_t checked_until(const struct run_record *record, uint32_t index,
			      uint64_t now)
{
	const struct markpool_process_slot *slot =
		&record->slots.processes[index];
	const struct run_process *process = &record->processes[index];

	now = MIN(now, process->exit_ns ?: now);
	if (now < slot->reprieve_ns)
		return process->signals[slot->signals % RUN_SIGNAL_TIMES]
			.time_ns;
	return now;
}

/* Several threads may be here at once, and neither time nor epoch may go back. */
static uint32_t begin_epoch(struct run_record *record,
			    struct run_process *process, uint64_t due)
{
	uint64_t start = LOAD(process->last_start_ns);
	uint32_t was = LOAD(process->lock_epoch), epoch;

	while (start < due && !REPLACE(process->last_start_ns, start, due))
		;
	do
		epoch = record->nr_epochs++ % (UINT32_MAX / RUN_RANK_EPOCH) + 1;
	while (!REPLACE(process->lock_epoch, was, epoch * RUN_RANK_EPOCH));
	return epoch;
}

/* Gives a thread that has @sched, and is checked from @due, its rank at locks. */
static void rank(struct run_record *record, const struct run_plan *plan,
		 uint32_t index, uint32_t sched, uint64_t due)
{
	struct run_process *process =
		&record->processes[process_of(record, index)];
	struct run_thread *thread = &record->threads[index];
	uint32_t priority = RUN_SCHED_ASKED_PRIORITY(sched);
	uint32_t fresh = RUN_RANK(priority) | ROLE_HOLDS, epoch;

	if (priority && due != MARKPOOL_NEVER &&
	    plan->forbidden & 1U << RUN_LOCK)
		fresh |= ROLE_WAITS;
	if (fresh != thread->rank && fresh & ROLE_WAITS) {
		epoch = begin_epoch(record, process, due);
		thread->ranked = thread->ranked ?: epoch;
	}
	STORE(thread->rank, fresh);
	thread->roles = fresh & (ROLE_HOLDS | ROLE_WAITS);
}

/* A creator may change the priority meanwhile, so repeat until nothing changes. */
static void classify(struct run_record *record, const struct run_plan *plan,
		     uint32_t index)
{
	struct markpool_thread_slot *slot = &record->slots.threads[index];
	const struct run_thread *thread = &record->threads[index];
	uint32_t sched;
	uint64_t due;

	do {
		sched = thread->sched;
		due = LOAD(slot->due_ns);
		STORE(slot->realtime,
		      *plan->threads || sched & RUN_SCHED_REALTIME);
		rank(record, plan, index, sched, due);
		atomic_thread_fence(memory_order_seq_cst);
	} while (sched != thread->sched || due != LOAD(slot->due_ns));
}

int64_t run_thread_review(struct run_record *record,
			  const struct run_plan *plan, uint32_t index,
			  bool ending, uint64_t now)
{
	struct markpool_thread_slot *slot = &record->slots.threads[index];
	struct run_thread *thread = &record->threads[index];
	uint32_t process = process_of(record, index);
	__u64 was = LOAD(slot->due_ns);
	uint64_t start, end, due;

	thread->version++;
	/* A creator may rename the thread meanwhile, and the later review must win. */
	do {
		due = ending ? MARKPOOL_NEVER :
			       due_time(plan, &record->processes[process],
					thread, now);
		if (due != MARKPOOL_NEVER)
			thread->attention |= ATTENTION_SELECTED;
	} while (!REPLACE(slot->due_ns, was, due));
	classify(record, plan, index);
	if (due != MARKPOOL_NEVER) {
		/* A review that left it unselected may have cleared this since. */
		thread->attention |= ATTENTION_SELECTED;
		if (was == MARKPOOL_NEVER)
			thread->selected_ns = now;
		thread->patterns = patterns_met(plan, thread);
		thread->checked_sched = thread->sched;
		memcpy(thread->checked_name, thread->name,
		       sizeof(thread->name));
		return -1;
	}
	thread->attention &= ~ATTENTION_SELECTED;
	/* Another thread may have selected it between those two steps. */
	if (MARKPOOL_PEEK(slot->due_ns) != MARKPOOL_NEVER)
		thread->attention |= ATTENTION_SELECTED;
	thread->counting = false;

	start = MAX(MAX(was, thread->selected_ns),
		    record->slots.processes[process].sealed_ns);
	end = checked_until(record, process, now);
	if (start > end)
		return -1;
	thread->checked = true;
	record->processes[process].patterns |= thread->patterns;
	return (int64_t)(end - start);
}

bool run_thread_cut_short(const struct run_record *record,
			  const struct run_plan *plan, uint32_t index)
{
	return plan->when == WHEN_REALTIME && !record->threads[index].checked &&
	       record->slots.threads[index].warm_up & plan->forbidden;
}

bool run_needs_tracing(const struct run_record *record,
		       const struct run_plan *plan, uint32_t index)
{
	const struct markpool_thread_slot *slot = &record->slots.threads[index];
	uint32_t kinds = 0;

	if (record->threads[index].has_scopes)
		kinds |= plan->forbidden_in_scope;
	if (slot->realtime && slot->due_ns != MARKPOOL_NEVER)
		kinds |= plan->forbidden;
	return plan->trace && kinds & RUN_TRACED_KINDS && !slot->ending;
}

void run_process_signal(struct run_record *record, const struct run_plan *plan,
			uint32_t index, struct run_signal signal)
{
	struct markpool_process_slot *slot = &record->slots.processes[index];
	struct run_signal *signals = record->processes[index].signals;
	uint32_t last = MARKPOOL_PEEK(slot->signals);
	struct run_signal *known = &signals[last % RUN_SIGNAL_TIMES];
	/* An event keeps 16 bits of the count, and there 0 means no signal. */
	uint32_t next = last % UINT16_MAX + 1;

	/* Both sides hear of most signals. This also bounds the times to keep. */
	if (last &&
	    signal.time_ns <=
		    known->time_ns + plan->shutdown_ns / RUN_SIGNAL_TIMES) {
		if (signal.target != RUN_EVERYONE)
			known->target = signal.target;
		return;
	}
	signals[next % RUN_SIGNAL_TIMES] = signal;
	STORE(slot->signals, next);
	STORE(slot->reprieve_ns, signal.time_ns + plan->shutdown_ns);
}
