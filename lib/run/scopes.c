// SPDX-License-Identifier: MIT
/* A thread's way into and out of scopes, which is what <mark/rt.h> calls. */
#include <common/scope.h>
#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "run/event.h"
#include "run/open_calls.h"
#include "run/scopes.h"
#include "run/threads.h"
#include "run/timing.h"
#include "seal/late.h"

/* Without the module, the only sign of a fault is the kernel's count. */
struct fault_count {
	uint32_t silent; /* those that have not been recorded by other means */
	uint32_t major;
};

static MARK_TLS struct {
	uint64_t now_ns; /* a time that has passed */
	struct fault_count faults;
	bool ready;
	bool counts_faults;
	bool is_slow; /* it counts faults, or has a deadline */
	__u64 *durations;
	/* The last site, if entering it again needs no work while @due_ns stays. */
	uintptr_t steady_site;
	uint64_t due_ns;
	/* From the first mark_rt_check() on: */
	bool counts_findings;
	long findings;
	long calls_found; /* since the last look; the kernel may see them too */
	uint32_t sensed
		[MARKPOOL_EVENT_USER]; /* the slot's counts at that look */
} own;

static bool counts_faults(void)
{
	return !sensor.plan.module &&
	       sensor.plan.forbidden_in_scope & 1U << RUN_POPULATED;
}

static struct fault_count count_faults(void)
{
	const struct markpool_thread_slot *slot =
		&sensor.record->slots.threads[self.local.slot];
	struct rusage usage;
	BYPASS;

	if (mark_sandboxed) {
		sensor.process->scopes_uncounted = true;
		return own.faults;
	}
	getrusage(RUSAGE_THREAD, &usage);
	return (struct fault_count){ usage.ru_minflt + usage.ru_majflt -
					     slot->faults_seen,
				     usage.ru_majflt };
}

uint32_t scopes_pause(void)
{
	return self.blocks && counts_faults() ? count_faults().silent : 0;
}

void scopes_resume(const uint32_t *faults)
{
	if (self.blocks && counts_faults())
		__atomic_fetch_add(
			&sensor.record->slots.threads[self.local.slot]
				 .faults_seen,
			count_faults().silent - *faults, __ATOMIC_RELAXED);
}

static void record_faults(uint32_t count, uint32_t major, const void *from)
{
	struct markpool_event event = event_begin(RUN_POPULATED);
	struct markpool_event spared = event;
	uint32_t spare;

	if (!event.phase)
		return;
	spare = markpool_event_spare(&spared, count - MIN(major, count));
	if (spare)
		event_add(&spared, spare, from);
	if (count > spare)
		event_add(&event, count - spare, from);
}

/* Before a block begins or ends, charges the faults so far to the current one. */
static __attribute__((noinline)) void settle_faults(const void *from)
{
	const struct fault_count before = own.faults;
	struct markpool_thread_slot *slot =
		&sensor.record->slots.threads[self.local.slot];
	int saved = errno;
	int32_t count;

	own.faults = count_faults();
	count = (int32_t)(own.faults.silent - before.silent);
	if (self.blocks && count > 0) {
		record_faults(count, own.faults.major - before.major, from);
		/* They are not to be counted again among the whole thread's. */
		__atomic_fetch_add(&slot->faults_seen, count, __ATOMIC_RELAXED);
		own.faults.silent = before.silent;
	}
	errno = saved;
}

static __attribute__((noinline)) bool get_ready(void)
{
	if (self.local.bypass || !threads_know_self())
		return false;
	if (!sensor.record->slots.threads[self.local.slot].tid) {
		sensor.process->scopes_missed = true;
		return false;
	}
	event_touch(sensor.record->slots.sites,
		    sizeof(sensor.record->slots.sites) +
			    sizeof(sensor.record->slots.durations));
	self.thread->attention |= ATTENTION_ALWAYS;
	self.thread->has_scopes = true;
	threads_await_tracer(self.local.slot);
	own.counts_faults = counts_faults();
	own.is_slow = own.counts_faults || sensor.plan.timed;
	own.durations =
		sensor.record->slots
			.durations[self.local.slot % MARKPOOL_DURATION_TABLES];
	own.ready = true;
	return true;
}

static inline bool is_ready(void)
{
	return mark_likely(own.ready && processes_same() && self.local.slot) ||
	       get_ready();
}

void scopes_forget(void)
{
	own = (typeof(own)){ 0 };
	self.blocks = 0;
	timing_forget();
}

static uint64_t now_ns(void)
{
	struct markpool_event event =
		markpool_event_of(&sensor.record->slots, self.local.slot);

	if (own.now_ns < markpool_scope_start(event.process, event.thread))
		own.now_ns = run_now_ns();
	return own.now_ns;
}

static uint64_t due_ns(void)
{
	const char *slot = (const char *)self.scope -
			   offsetof(struct markpool_thread_slot, scope);

	return MARKPOOL_PEEK(
		((const struct markpool_thread_slot *)slot)->due_ns);
}

static __attribute__((noinline)) void enter_afresh(uintptr_t site,
						   const void *from)
{
	uint64_t calls;

	if (!is_ready())
		return;
	if (own.counts_faults && (!self.blocks || !sensor_in_scope()))
		settle_faults(from);
	self.blocks++;
	self.locks_held = 0;
	own.due_ns = due_ns();
	calls = self.scope->calls;
	markpool_scope_enter(&sensor.record->slots, self.local.slot, site,
			     sensor.plan.when == WHEN_CALLED ? 0 : now_ns(),
			     markpool_ticks());
	own.steady_site = self.scope->calls != calls && !own.is_slow ? site : 0;
	if (sensor.plan.timed && self.scope->depth == 1)
		timing_enter_scope(site, from);
}

static inline void enter(uintptr_t site, const void *from)
{
	struct markpool_scope *scope = self.scope;

	if (mark_unlikely(site != own.steady_site || self.blocks ||
			  !processes_same() || !self.local.slot ||
			  own.due_ns != due_ns())) {
		enter_afresh(site, from);
		return;
	}
	self.blocks = 1;
	self.locks_held = 0;
	scope->depth = 1;
	scope->spare_faults = 0;
	markpool_scope_count(scope, markpool_ticks());
}

static inline void leave_at(uint64_t ticks)
{
	self.blocks--;
	markpool_scope_leave(self.scope, own.durations, ticks);
}

static __attribute__((noinline)) void leave_slowly(uint64_t ticks,
						   const void *from)
{
	if (sensor.plan.timed && self.scope->depth == 1)
		timing_leave_scope();
	if (own.counts_faults && (self.blocks == 1 || self.scope->depth == 1))
		settle_faults(from);
	leave_at(ticks);
}

static inline void leave(const void *from)
{
	uint64_t ticks = markpool_ticks();

	if (mark_unlikely(!self.blocks || !self.local.slot))
		return;
	if (own.is_slow)
		leave_slowly(ticks, from);
	else
		leave_at(ticks);
}

void scopes_enter(uintptr_t site, const void *from)
{
	enter(site, from);
}

void scopes_leave(const void *from)
{
	leave(from);
}

EXPORTED void mark_rt_enter(void (*site)(void *arg))
{
	enter((uintptr_t)site ?: (uintptr_t)CALLER, CALLER);
}

EXPORTED void mark_rt_leave(void)
{
	leave(CALLER);
}

EXPORTED unsigned int mark_rt_depth(void)
{
	const uint32_t depth = scopes_depth().checked;

	return depth ? depth - open_calls_any() : 0;
}

void scopes_allow(int step, const void *from)
{
	if (step > 0 ? !is_ready() : !self.scope->allow_depth || !self.blocks)
		return;
	if (counts_faults() && (sensor_in_scope() || self.thread->counting ||
				self.scope->allow_depth))
		settle_faults(from);
	else if (counts_faults())
		own.faults = count_faults();
	self.blocks += step;
	self.scope->allow_depth += step;
}

void scopes_restore(struct scopes_depth to, const void *from)
{
	const struct markpool_scope *scope = self.scope;

	if (!self.blocks && !to.checked && !to.allowed)
		return;
	/* libmark has its own count of allowed blocks, and passes each step on. */
	for (uint32_t at = scope->allow_depth; at > to.allowed; at--)
		mark_rt_allow(-1);
	for (uint32_t at = scope->depth; at > to.checked; at--)
		scopes_leave(from);
	for (uint32_t at = scope->depth; at < to.checked; at++)
		scopes_enter(scope->site, from);
	for (uint32_t at = scope->allow_depth; at < to.allowed; at++)
		mark_rt_allow(1);
}

void scopes_count(const struct markpool_event *event, uint32_t node,
		  size_t times)
{
	if (!own.counts_findings)
		return;
	OWN_FAULTS;
	if (!event_is_enforced(event, node))
		return;
	if (event->kind == RUN_POPULATED)
		own.findings += (long)times;
	else
		own.calls_found += (long)times;
}

/* The kernel sees our wrappers' calls too, so its count is used only if ours is 0. */
EXPORTED long mark_rt_findings(void)
{
	struct markpool_event event;
	long sensed = 0;

	if (!is_ready())
		return -ENOTSUP;
	if (self.blocks && counts_faults())
		settle_faults(CALLER);
	event = markpool_event_of(&sensor.record->slots, self.local.slot);
	event.kind = RUN_CALL;
	event.context = MARKPOOL_CONTEXT_SCOPE;
	if (self.scope->allow_depth ||
	    (markpool_event_phase(&event, run_now_ns()) !=
	     MARKPOOL_PHASE_LATE) ||
	    (counts_faults() && mark_sandboxed))
		return -ENOTSUP;
	for (event.kind = 0; event.kind < MARKPOOL_EVENT_USER; event.kind++) {
		uint32_t late = self.scope->late[event.kind];
		long more = run_forbids(&sensor.plan, &event) ?
				    late - own.sensed[event.kind] :
				    0;

		own.sensed[event.kind] = late;
		if (event.kind == MARKPOOL_EVENT_FAULT)
			own.findings += more;
		else
			sensed = MAX(sensed, more);
	}
	own.findings += own.calls_found ?: sensed;
	own.calls_found = 0;
	own.counts_findings = true;
	return own.findings;
}
