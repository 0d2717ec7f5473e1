// SPDX-License-Identifier: MIT
/* Keeps this process's slot: from its start or its fork until it shuts down. */
#include "run/processes.h"

#include <errno.h>
#include <linux/markpool.h>
#include <mark/operations.h>
#include <mark/profile.h>

#include "core/fork.h"
#include "heap/usage.h"
#include "kernel/device.h"
#include "kernel/region.h"
#include "pool/default.h"
#include "run/event.h"
#include "run/holders.h"
#include "run/libc.h"
#include "run/scopes.h"
#include "run/sharing.h"
#include "run/threads.h"
#include "run/timing.h"

/* A child whose clock is this far from its parent's may have a time namespace. */
#define CLOCK_JUMP_NS 100000000

/* What a child starts with. Its parent's slots may be gone by the time it runs. */
static MARK_TLS struct run_heritage bequest;
static MARK_TLS uint64_t bequeathed_ns;

MARK_TLS bool processes_exec_failed;

static volatile uint32_t lasting_mark = 1;
volatile uint32_t *processes_mark = &lasting_mark;

static uint32_t number;
static bool published, fork_noted;

_Static_assert(sizeof(struct mark_usage) ==
		       sizeof(((struct run_process *)NULL)->usage),
	       "the pool's counters fit their place");

static struct markpool_process_slot *own_slot(void)
{
	return &sensor.record->slots.processes[sensor.index];
}

pid_t processes_own_id(void)
{
	BYPASS;

	return mark_sandboxed ? 0 : getpid();
}

void processes_publish_pool(void)
{
	struct mark_usage *usage = (struct mark_usage *)sensor.process->usage;
	struct mark_pool_stats stats;
	BYPASS;

	if (published || !mark_default.target)
		return;
	published = true;
	mark_pool_stats(mark_default.target, &stats);
	sensor.process->bounded = stats.guarantees & MARK_GUARANTEE_BOUNDED;
	if (!mark_heap_publish(mark_default.target, usage))
		*usage = (struct mark_usage){ stats.size, stats.peak, 0 };
}

void processes_note_module(void)
{
	struct markpool_info info = { .size = sizeof(info) };

	if (!sensor.plan.module || mark_sandboxed ||
	    mark_device_call(MARKPOOL_IOC_INFO, &info, "query the module"))
		return;
	sensor.process->sysfs_id = info.out_process_id;
	sensor.process->pinned_bytes = info.out_pinned_bytes;
}

/* In a child, libmark-profile's fork handler may have started it: that is EBUSY. */
static void start_profile(void)
{
	if (mark_sandboxed)
		sensor_tell(
			RUN_REFUSE,
			"no profile: its seccomp filter may forbid the calls that start one");
	else if (mark_profile_start(sensor.plan.hz) && errno != EBUSY)
		sensor_tell(RUN_REFUSE, "no profile: %s", mark_last_error());
}

static void take_up(uint32_t index, uint32_t slot, pid_t pid)
{
	sensor.index = index;
	sensor.process = &sensor.record->processes[index];
	sensor.view.shared_slot = sensor.process->shared_slot;
	sensor.lock_epoch = &sensor.process->lock_epoch;
	sensor.locks = sensor.record->locks;
	sensor.lock_mask = (RUN_LOCKS - 1) * sizeof(struct run_lock);
	self.scope = &no_scope;
	number = own_slot()->number;
	if (slot) {
		threads_adopt(slot, pid);
	} else {
		self.local.slot = sensor.process->shared_slot;
		self.thread = &sensor.record->threads[self.local.slot];
	}
}

void processes_start_services(void)
{
	published = false;
	fork_noted = false;
	if (sensor.plan.pin) {
		sensor.process->making_pool = true;
		mark_default_target();
		sensor.process->making_pool = false;
	}
	processes_publish_pool();
	if (sensor.plan.holders)
		holders_start();
	if (sensor.plan.hz)
		start_profile();
	if (sensor.plan.hz || *sensor.plan.heap)
		processes_note_module();
}

static void bequeath(void)
{
	uint64_t since = 0;

	bequest = threads_heritage();
	bequeathed_ns = run_now_ns();
	if (sensor.plan.when == WHEN_REALTIME && !*sensor.plan.threads)
		since = threads_realtime_since();
	/* The child of a sealed process is sealed, whichever thread forks it. */
	if (since) {
		bequest.realtime_ns = since;
		bequest.sched |= RUN_SCHED_REALTIME;
	}
}

void processes_before_fork(void)
{
	bool known = threads_know_self();

	if (!sensor.record)
		return;
	bequeath();
	if (known && own_slot()->sealed_ns <= run_now_ns() && !fork_noted) {
		fork_noted = true;
		event_note(RUN_FORKED, self.local.slot, 0, CALLER);
	}
}

static int claim(pid_t pid)
{
	return run_process_claim(sensor.record, &sensor.plan, &bequest, pid);
}

void processes_in_child(pid_t pid)
{
	int saved = errno, index;
	uint32_t slot;
	BYPASS;

	if (!sensor.record)
		return;
	*processes_mark = 1;
	if (run_now_ns() - bequeathed_ns > CLOCK_JUMP_NS)
		sensor_request(RUN_REVIEW, 0);
	index = claim(pid);
	if (index < 0) {
		sensor_request(RUN_REVIEW, 0);
		index = claim(pid);
	}
	if (index < 0) {
		sensor_tell(RUN_REFUSE, "it has over %d processes at once",
			    MARKPOOL_PROCESS_SLOTS);
		return;
	}
	/* A child does not inherit the tracer that its parent named to Yama. */
	if (sensor.tracer && !mark_sandboxed)
		libc()->prctl(PR_SET_PTRACER, sensor.tracer);
	threads_forget();
	scopes_forget();
	sharing_in_child();
	slot = run_thread_claim(sensor.record, &sensor.plan, index, &bequest);
	take_up(index, slot, pid);
	sensor.process->state = PROCESS_LIVE;
	sensor.record->nr_births++;
	if (!sensor.mute)
		run_ring(sensor.board);
	processes_start_services();
	threads_await_tracer(slot);
	/* The faults up to here are in the parent's slot, or are ours. */
	if (self.thread->counting && !mark_sandboxed)
		self.thread->faults_base = threads_silent_faults();
	else
		self.thread->counting = false;
	errno = saved;
}

void processes_notice_child(void)
{
	bequeath();
	/* If the parent has gone, we cannot know that it was not sealed. */
	if (bequest.process.number != number ||
	    sensor.process->state != PROCESS_LIVE)
		bequest.process.sealed_ns = 0;
	bequest.process.exiting = false;
	processes_in_child(processes_own_id());
}

/* Other fork handlers take and release locks, in the child before ours runs. */
static void before_fork(void)
{
	processes_before_fork();
	self.forking = true;
}

static void in_parent(void)
{
	self.forking = false;
}

static void after_fork(void)
{
	self.forking = false;
	processes_in_child(threads_id_of(pthread_self()));
}

static const struct mark_fork_handlers fork_handlers = {
	.prepare = before_fork,
	.parent = in_parent,
	.child = after_fork,
};

/* A wiped page reveals a child that was forked without a function of libc's. */
static void make_mark(void)
{
	uint32_t *page = mmap(NULL, mark_page_size(), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return;
	*page = 1;
	madvise(page, mark_page_size(), MADV_WIPEONFORK);
	processes_mark = page;
}

void processes_start(pid_t pid)
{
	take_up(0, RUN_FIRST_THREAD, pid);
	if (!mark_sandboxed)
		make_mark();
	mark_fork_register(MARK_FORK_RUN, &fork_handlers);
}

/* A child of vfork() shares our memory, but must not change the record. */
static bool is_own_process(void)
{
	BYPASS;

	threads_know_self();
	if (!sensor.record)
		return false;
	return mark_sandboxed || getpid() == sensor.process->pid;
}

void processes_signalled(void)
{
	if (!is_own_process())
		return;
	/* markctl must count the faults so far before the signal excuses later ones. */
	if (sensor.plan.forbidden & 1U << RUN_POPULATED)
		sensor_request(RUN_REVIEW, 0);
	run_process_signal(sensor.record, &sensor.plan, sensor.index,
			   (struct run_signal){ run_now_ns(), number });
}

void processes_exiting(void)
{
	BYPASS;

	if (!is_own_process() || own_slot()->exiting ||
	    (mark_sandboxed && processes_exec_failed))
		return;
	timing_end();
	if (self.local.slot)
		threads_audit_self();
	threads_finish();
	if (own_slot()->sealed_ns <= run_now_ns())
		sensor_request(RUN_REVIEW, 0);
	sensor.process->exit_ns = run_now_ns();
	__atomic_store_n(&own_slot()->exiting, 1, __ATOMIC_RELEASE);
	mark_region_freeze(false);
}
