// SPDX-License-Identifier: MIT
/* mark_seal(): from the end of start-up to the start of shutdown. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/error.h"
#include "core/fork.h"
#include "core/lock.h"
#include "kernel/region.h"
#include "seal/late.h"
#include "seal/residency.h"
#include "task/gate.h"
#include "task/scratch.h"
#include "unwind/unwind.h"

/* A program that has no secondary stack does not link one for the seal. */
#pragma weak mark_scratch_prepare

/* How C++ registers a thread_local's destructor. libc exports it. */
int __cxa_thread_atexit_impl(void (*call)(void *), void *arg, void *object);

/**
 * struct seal_state - The process seal. A fork's child starts afresh.
 * @lock: Guards changes to @held and @faults_before. Take it before a pool's.
 * @held: What the last successful seal found.
 * @faults_before: The process's faults up to the first seal.
 * @lifted: Whether shutdown has begun, so that it can be sealed no more.
 */
struct seal_state {
	struct mark_lock lock;
	struct mark_seal_stats held;
	uint64_t faults_before;
	_Atomic bool lifted;
};

static struct seal_state sealed;

static uint64_t faults_taken(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static bool is_pinned(void)
{
	return sealed.held.guarantees & MARK_GUARANTEE_PINNED;
}

static void release(void)
{
	mark_late_impose(0, false);
	mark_region_hold_growth(false);
	if (is_pinned())
		mark_watch(0, MARKPOOL_PHASE_SHUTDOWN, 0);
}

static void lift(void)
{
	enum mark_late policy = mark_late.policy;

	if (atomic_exchange(&sealed.lifted, true))
		return;
	release();
	mark_gate_set(MARK_GATE_ABANDONED);
	if (policy == MARK_LATE_REPORT && mark_late.allocations &&
	    !mark_late.supervisor)
		mark_warn("%llu late allocations; \"markctl run\" names them",
			  (unsigned long long)mark_late.allocations);
}

static void lift_with_main_thread(void *unused)
{
	if (mark_late.supervisor)
		mark_late.supervisor->exiting();
	lift();
}

/*
 * Exit handlers run newest first, so one that is registered after the seal
 * would come before ours. The exiting thread's own destructors come before any.
 */
static void lift_at_exit(void)
{
	atexit(lift);
	if (gettid() == getpid())
		__cxa_thread_atexit_impl(lift_with_main_thread, NULL, &sealed);
}

static void unseal_child(void)
{
	sealed = (struct seal_state){ 0 };
	mark_lock_init(&sealed.lock);
	release();
	mark_late.realtime_only = false;
	mark_late.allocations = 0;
	mark_gate_set(MARK_GATE_SHUT);
}

static const struct mark_fork_handlers fork_handlers = {
	.child = unseal_child,
};

static void set_up(void)
{
	mark_lock_init(&sealed.lock);
	mark_fork_register(MARK_FORK_SEAL, &fork_handlers);
}

static void set_up_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
}

static int hold(enum mark_late policy)
{
	bool again = is_pinned(), first = !sealed.held.sealed;
	int error;

	/* The pages that a further seal brings in are not late. */
	if (again)
		mark_watch(gettid(), MARKPOOL_PHASE_IGNORED, 0);
	if (mark_scratch_prepare)
		mark_scratch_prepare();
	if (first)
		lift_at_exit();
	error = mark_residency_hold_self(&sealed.held, policy);
	if (!error && first)
		sealed.faults_before = faults_taken();
	if (again)
		mark_watch(gettid(), MARKPOOL_PHASE_NONE, 0);
	return error;
}

static int seal(enum mark_late policy, bool realtime_only)
{
	const struct mark_supervisor *supervisor = mark_late.supervisor;
	int error;

	/* A seal never loosens. */
	if (policy == MARK_LATE_REUSE && mark_late.policy)
		policy = mark_late.policy;
	if (mark_late.policy && !mark_late.realtime_only)
		realtime_only = false;
	if (supervisor)
		policy = supervisor->sealing(policy);
	/* This comes first, or a pool could grow unheld while the rest is pinned. */
	mark_region_hold_growth(realtime_only);
	error = hold(policy);
	if (!error && is_pinned())
		error = mark_faults_forbid(policy, realtime_only);
	if (!error)
		mark_late_impose(policy, realtime_only);
	mark_region_hold_growth(mark_late.policy && mark_late.realtime_only);
	/* Shutdown takes no lock, and may have begun meanwhile. */
	if (sealed.lifted)
		release();
	if (supervisor)
		supervisor->sealed(error);
	mark_gate_set(error ? MARK_GATE_FAILED : MARK_GATE_OPEN);
	return error;
}

int mark_seal(unsigned int flags)
{
	const unsigned int kind = flags & ~MARK_SEAL_REALTIME;
	enum mark_late policy = mark_late_policy(flags);
	int error = 0;

	if (kind && kind != MARK_SEAL_ALLOC && kind != MARK_SEAL_REUSE)
		return mark_fail(
			EINVAL,
			"the process seal takes MARK_SEAL_REUSE and MARK_SEAL_REALTIME, not %#x",
			flags);
	set_up_once();
	mark_lock(&sealed.lock);
	if (!sealed.lifted)
		error = seal(policy, flags & MARK_SEAL_REALTIME);
	mark_unlock(&sealed.lock);
	return error;
}

void mark_shutdown_begin(void)
{
	set_up_once();
	if (mark_late.supervisor)
		mark_late.supervisor->shutting_down();
	lift();
}

void mark_seal_stats(struct mark_seal_stats *stats)
{
	*stats = sealed.held;
	stats->late_allocations = mark_late.allocations;
	if (stats->sealed)
		stats->late_faults = faults_taken() - sealed.faults_before;
}
