// SPDX-License-Identifier: MIT
/* Keeps the slots of this process's threads in step with what they do. */
#include "run/threads.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "run/event.h"
#include "run/libc.h"
#include "run/timing.h"

#define SCHED_FACTS (RUN_SCHED_CHANGE - 1)

/*
 * A new thread may free the variable that pthread_create() put its handle in. So the
 * creator reads that only if the thread has not begun, and the thread waits for it.
 */
enum birth {
	BIRTH_EXPECTED,
	BIRTH_LOOKING,
	BIRTH_BEGUN,
	BIRTH_LOOKED,
};

/* The part of each thread's state that other processes need not see. */
static struct {
	_Atomic pthread_t handle; /* 0 once the thread has ended */
	_Atomic uint32_t users; /* the thread, and for a moment its creator */
	_Atomic uint32_t birth; /* a futex */
} own[MARKPOOL_THREAD_SLOTS];

/* Declares @slot, and gives it the index of each slot that has ever been used. */
#define for_each_slot(slot)                                          \
	for (uint32_t slot = 1; slot < sensor.record->threads_end && \
				slot < MARKPOOL_THREAD_SLOTS;        \
	     slot++)

static bool is_ours(uint32_t slot)
{
	return sensor.record->threads[slot].owner == sensor.index + 1;
}

static struct markpool_thread_slot *slot_at(uint32_t slot)
{
	return &sensor.record->slots.threads[slot];
}

uint32_t threads_silent_faults(void)
{
	struct rusage usage;
	BYPASS;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt -
	       MARKPOOL_PEEK(slot_at(self.local.slot)->faults_seen);
}

void threads_adopt(uint32_t slot, pid_t tid)
{
	own[slot].handle = pthread_self();
	own[slot].users = own[slot].users ?: 1;
	__atomic_store_n(&slot_at(slot)->tid, tid, __ATOMIC_RELEASE);
	self.local.slot = slot;
	self.scope = &slot_at(slot)->scope;
	self.thread = &sensor.record->threads[slot];
}

/* Fills in the name and the scheduling as the kernel has them. */
static void ask_kernel(struct run_heritage *facts)
{
	struct sched_param param = { 0 };
	int saved = errno;
	BYPASS;

	sched_getparam(0, &param);
	facts->sched = run_sched(sched_getscheduler(0), param.sched_priority);
	libc()->prctl(PR_GET_NAME, facts->name);
	errno = saved;
}

/* libc makes threads of its own, as for a timer, without pthread_create(). */
static void adopt_foreign(void)
{
	struct run_heritage facts = { 0 };
	uint32_t slot;

	memcpy(facts.name, sensor.process->name, sizeof(facts.name));
	if (!mark_sandboxed)
		ask_kernel(&facts);
	slot = run_thread_claim(sensor.record, &sensor.plan, sensor.index,
				&facts);
	if (!slot) {
		self.local.slot = sensor.process->shared_slot;
		self.thread = &sensor.record->threads[self.local.slot];
		return;
	}
	/* Its faults so far were counted in the shared slot. */
	sensor.record->threads[slot].counting = false;
	threads_adopt(slot, threads_id_of(pthread_self()));
	self.thread->foreign = true;
}

bool threads_meet_self(void)
{
	BYPASS;

	sensor_start();
	if (!sensor.record)
		return false;
	if (!processes_same())
		processes_notice_child();
	if (!self.local.slot && self.thread == &newcomer)
		adopt_foreign();
	return self.local.slot;
}

uint32_t threads_own_slot(void)
{
	if (!threads_know_self() || !slot_at(self.local.slot)->tid)
		return 0;
	BYPASS;
	return mark_sandboxed || (pid_t)slot_at(self.local.slot)->tid ==
					 gettid() ?
		       self.local.slot :
		       0;
}

static uint32_t find(pthread_t handle, pid_t tid)
{
	if (!threads_know_self())
		return 0;
	for_each_slot(slot)
		if (is_ours(slot) &&
		    (tid ? (pid_t)slot_at(slot)->tid == tid :
			   own[slot].handle == handle &&
				     !sensor.record->threads[slot].foreign))
			return slot;
	return 0;
}

uint32_t threads_find_id(pid_t tid)
{
	return tid ? find(0, tid) : threads_own_slot();
}

uint32_t threads_find_handle(pthread_t handle)
{
	if (pthread_equal(handle, pthread_self()))
		return threads_own_slot();
	return find(handle, 0) ?: find(0, threads_id_of(handle) ?: -1);
}

struct run_heritage threads_heritage(void)
{
	struct run_heritage heritage = {
		.process = sensor.record->slots.processes[sensor.index],
		.realtime_ns = self.thread->realtime_ns,
		.sched = self.thread->sched & SCHED_FACTS,
		.narrowed_ns = sensor.process->narrowed_ns,
	};

	heritage.signal =
		sensor.process
			->signals[heritage.process.signals % RUN_SIGNAL_TIMES];
	memcpy(heritage.name, self.thread->name, sizeof(heritage.name));
	return heritage;
}

uint32_t threads_expect(const struct run_heritage *heritage)
{
	uint32_t slot = run_thread_claim(sensor.record, &sensor.plan,
					 sensor.index, heritage);

	own[slot].handle = 0;
	own[slot].users = 2;
	own[slot].birth = BIRTH_EXPECTED;
	return slot;
}

static void put(uint32_t slot)
{
	if (--own[slot].users)
		return;
	own[slot].handle = 0;
	run_thread_release(sensor.record, slot);
}

void threads_created(uint32_t slot, const pthread_t *handle)
{
	_Atomic uint32_t *birth = &own[slot].birth;
	uint32_t expected = BIRTH_EXPECTED;

	if (!handle) {
		put(slot);
	} else if (atomic_compare_exchange_strong(birth, &expected,
						  BIRTH_LOOKING)) {
		own[slot].handle = *handle;
		if (atomic_exchange(birth, BIRTH_LOOKED) == BIRTH_BEGUN)
			libc()->syscall(SYS_futex, birth, FUTEX_WAKE_PRIVATE,
					1);
	}
	put(slot);
}

static void await_creator(_Atomic uint32_t *birth)
{
	int saved = errno;

	if (atomic_exchange(birth, BIRTH_BEGUN) != BIRTH_LOOKING)
		return;
	while (*birth == BIRTH_BEGUN)
		libc()->syscall(SYS_futex, birth, FUTEX_WAIT_PRIVATE,
				BIRTH_BEGUN, NULL);
	errno = saved;
}

uint64_t threads_realtime_since(void)
{
	const struct markpool_process_slot *process =
		&sensor.record->slots.processes[sensor.index];
	uint64_t now = run_now_ns();

	for_each_slot(slot)
		if (is_ours(slot) &&
		    markpool_check_start(process, slot_at(slot)) <= now)
			return sensor.record->threads[slot].realtime_ns;
	return 0;
}

static void record_silent_faults(void)
{
	struct markpool_event event;
	uint32_t now, before;

	if (!self.thread->counting || mark_sandboxed)
		return;
	now = threads_silent_faults();
	before = atomic_exchange(&self.thread->faults_base, now);
	event = event_begin(RUN_POPULATED);
	if (event.phase && (int32_t)(now - before) > 0)
		event_add(&event, now - before, NULL);
}

void threads_await_tracer(uint32_t slot)
{
	if (sensor.plan.trace &&
	    sensor.record->threads[slot].tracing == TRACING_NONE &&
	    run_needs_tracing(sensor.record, &sensor.plan, slot))
		sensor_request(RUN_TRACE, 0);
}

static void review(uint32_t slot, bool ending)
{
	struct run_thread *thread = &sensor.record->threads[slot];
	uint64_t now = run_now_ns();
	int64_t checked_ns;
	BYPASS;

	checked_ns = run_thread_review(sensor.record, &sensor.plan, slot,
				       ending, now);
	if (checked_ns >= 0)
		event_note(RUN_CHECKED, slot, checked_ns, NULL);
	threads_await_tracer(slot);
	if (slot != self.local.slot || thread->counting ||
	    markpool_check_start(&sensor.record->slots.processes[sensor.index],
				 slot_at(slot)) > now)
		return;
	/* Its check begins at once, and it must be pinned first. */
	if (sensor.plan.pin && sensor.plan.when == WHEN_REALTIME) {
		sensor_request(RUN_REVIEW, 0);
	} else if (!mark_sandboxed) {
		thread->faults_base = threads_silent_faults();
		thread->counting = true;
	}
}

void threads_follow_seal(bool realtime_only)
{
	const uint32_t shared = sensor.process->shared_slot;
	const bool chooses = sensor.plan.when == WHEN_CALLED &&
			     !run_is_selective(&sensor.plan);

	/* Under --seal realtime the threads are the same, but their graces end. */
	if ((!chooses && sensor.plan.when != WHEN_REALTIME) ||
	    realtime_only == !!sensor.process->narrowed_ns)
		return;
	sensor.process->narrowed_ns = realtime_only ? run_now_ns() : 0;
	if (chooses)
		__atomic_store_n(&slot_at(shared)->due_ns,
				 realtime_only ? MARKPOOL_NEVER : 0,
				 __ATOMIC_RELAXED);
	for_each_slot(slot)
		if (is_ours(slot) && slot != shared && !slot_at(slot)->ending)
			review(slot, false);
}

void threads_begin(uint32_t slot)
{
	BYPASS;

	/* The module has counted its faults so far in the shared slot. */
	if (sensor.plan.module)
		sensor.record->threads[slot].counting = false;
	threads_adopt(slot, threads_id_of(pthread_self()));
	await_creator(&own[slot].birth);
	review(slot, false);
}

void threads_rename(uint32_t slot, const char *name)
{
	struct run_thread *thread;

	if (!slot)
		return;
	thread = &sensor.record->threads[slot];
	if (slot == self.local.slot)
		record_silent_faults();
	strncpy(thread->name, name, sizeof(thread->name) - 1);
	review(slot, false);
}

void threads_reschedule(uint32_t slot, uint32_t sched, bool granted)
{
	struct run_thread *thread;
	uint32_t was, kept, next;

	if (!slot)
		return;
	thread = &sensor.record->threads[slot];
	if (slot == self.local.slot)
		record_silent_faults();
	/* Only the thread itself can give up being real-time. */
	kept = slot == self.local.slot && granted ? 0 : RUN_SCHED_REALTIME;
	if (!granted) {
		kept |= UINT16_MAX;
		sched &= ~UINT16_MAX;
	}
	was = thread->sched;
	do {
		next = ((was & ~SCHED_FACTS) + RUN_SCHED_CHANGE) | sched |
		       (was & kept);
	} while (!atomic_compare_exchange_weak(&thread->sched, &was, next));
	review(slot, false);
	if (slot == self.local.slot && !slot_at(slot)->realtime)
		timing_end();
}

void threads_audit_self(void)
{
	struct run_heritage facts = { 0 };
	uint32_t slot = self.local.slot;

	if (mark_sandboxed || self.thread->attention & ATTENTION_SELECTED ||
	    !(self.thread->calls[0] | self.thread->calls[1]) ||
	    !run_selects_in(&sensor.plan, sensor.process))
		return;
	ask_kernel(&facts);
	memcpy(self.thread->name, facts.name, sizeof(facts.name));
	self.thread->sched |= facts.sched & RUN_SCHED_REALTIME;
	review(slot, false);
	if (self.thread->attention & ATTENTION_SELECTED &&
	    sensor.record->slots.processes[sensor.index].sealed_ns <=
		    run_now_ns())
		sensor.process->missed = true;
}

void threads_finish(void)
{
	struct markpool_event event;

	if (!self.local.slot)
		return;
	event = markpool_event_begin(&sensor.record->slots, self.local.slot,
				     MARKPOOL_EVENT_BLOCK, run_now_ns());
	if (event.phase == MARKPOOL_PHASE_LATE && event.thread->realtime &&
	    event.thread->listed)
		event_note(RUN_FINISHED, self.local.slot, 0, NULL);
}

void threads_tear_down(void *unused)
{
	uint32_t slot = threads_own_slot();

	timing_end();
	if (!slot || slot_at(slot)->ending)
		return;
	threads_audit_self();
	record_silent_faults();
	threads_finish();
	self.thread->counting = false;
	slot_at(slot)->ending = true;
}

void threads_end(void *unused)
{
	uint32_t slot = threads_own_slot();

	threads_tear_down(NULL);
	/* The bypass stays on, as only libc's and the runtime's destructors follow. */
	bypass_begin();
	if (!slot)
		return;
	review(slot, true);
	if (slot_at(slot)->scope.calls)
		event_note(RUN_CALLED, slot, slot_at(slot)->scope.calls, NULL);
	if (run_thread_cut_short(sensor.record, &sensor.plan, slot)) {
		sensor.process->cut_short = true;
		event_note(RUN_CUT_SHORT, slot, 0, NULL);
	}
	self.idle.attention = sensor.plan.holders ? ATTENTION_ALWAYS : 0;
	self.thread = &self.idle;
	self.scope = &no_scope;
	self.local.slot = 0;
	/* A new thread may get this one's handle, so store one that is never valid. */
	own[slot].handle = 1;
	put(slot);
}

void threads_forget(void)
{
	for_each_slot(slot)
		if (own[slot].users)
			memset(&own[slot], 0, sizeof(own[slot]));
}
