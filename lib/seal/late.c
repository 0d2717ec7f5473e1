// SPDX-License-Identifier: MIT
/* Which allocations are late, and what becomes of them. */
#include "seal/late.h"

#include <mark/seal.h>
#include <unistd.h>

#include "core/error.h"
#include "core/handler.h"
#include "core/rt_scope.h"
#include "core/settings.h"
#include "heap/routing.h"
#include "kernel/region.h"
#include "task/priority.h"

#pragma weak mark_heap_defer_frees

#define KNOWN_BLOCKS 8

struct mark_late_state mark_late;
MARK_TLS unsigned int mark_no_alloc_depth;
static MARK_TLS unsigned int allow_depth;
static pid_t sealed_pid;

/* The try and the deferred call around each of the outermost allowed blocks. */
static MARK_TLS struct allowed_block {
	const struct mark_handler *handler;
	const struct mark_deferred *deferred;
} allowed_blocks[KNOWN_BLOCKS];

enum mark_late mark_late_policy(unsigned int flags)
{
	if (flags & MARK_SEAL_REUSE)
		return MARK_LATE_REUSE;
	return mark_setting_late() ?: MARK_LATE_FAIL;
}

bool mark_late_admit(enum mark_late policy, size_t bytes)
{
	mark_late.allocations++;
	if (policy == MARK_LATE_ABORT)
		mark_die("allocation of %zu bytes %s", bytes,
			 mark_late_where());
	return policy == MARK_LATE_REPORT;
}

/* Only the kernel knows of a policy that another thread or process has given. */
bool mark_late_spares(void)
{
	return mark_late.realtime_only && !mark_no_alloc_depth &&
	       !mark_rt_open_scopes() &&
	       !mark_is_realtime(sched_getscheduler(0));
}

bool mark_late_admit_alone(size_t bytes)
{
	enum mark_late policy = mark_no_alloc_depth ? mark_late.scope_policy :
						      mark_late.policy;

	/* Other fork handlers run in a child before the one that unseals it. */
	return !policy || policy == MARK_LATE_REUSE || allow_depth ||
	       mark_late_spares() ||
	       (!mark_no_alloc_depth && getpid() != sealed_pid) ||
	       mark_late_admit(policy, bytes);
}

static void served(void *block, size_t bytes)
{
}

/* Only a supervisor can tell a late free from a thread's teardown. */
static void freeing(void *block)
{
}

static void observe(void)
{
	static const struct mark_observer own = { mark_late_admit_alone, served,
						  freeing };

	mark_default_observe(
		mark_late.supervisor ? &mark_late.supervisor->observer : &own);
}

void mark_late_impose(enum mark_late policy, bool realtime_only)
{
	/* A thread that has read the old policy must stay spared when it lifts. */
	if (policy) {
		mark_late.realtime_only = realtime_only;
		mark_default.spares = realtime_only ? mark_late_spares : NULL;
		mark_region_spare(mark_default.spares);
	}
	if (realtime_only && policy != MARK_LATE_REUSE && mark_heap_defer_frees)
		mark_heap_defer_frees(mark_default_target());
	/* A frozen pool checks itself, so reuse keeps the fast path. */
	mark_region_freeze(policy == MARK_LATE_REUSE);
	if (policy && policy != MARK_LATE_REUSE) {
		observe();
		mark_divert_all();
	}
	__atomic_store_n(&mark_default.seals,
			 policy == MARK_LATE_FAIL ? MARK_SEAL_ALLOC : 0,
			 __ATOMIC_RELAXED);
	sealed_pid = getpid();
	mark_late.policy = policy;
}

/* Threads that race here do the same work twice, to the same effect. */
static MARK_COLD void first_scope(void)
{
	enum mark_late policy = mark_late_policy(0);

	observe();
	mark_late.scope_policy = policy == MARK_LATE_REUSE ? MARK_LATE_FAIL :
							     policy;
}

/* A raise ends the blocks inside its try, and any that are too deep to tell. */
static void end_allowed_blocks(const struct mark_handler *handler)
{
	while (allow_depth > KNOWN_BLOCKS)
		mark_rt_allow(-1);
	while (allow_depth) {
		const struct allowed_block *block =
			&allowed_blocks[allow_depth - 1];

		if (block->handler != handler)
			return;
		while (mark_state.deferred != block->deferred &&
		       mark_state.deferred != handler->outer.deferred)
			mark_run_newest(mark_this_state());
		mark_rt_allow(-1);
	}
}

void mark_rt_allow(int step)
{
	if (step < 0 && !allow_depth)
		return;
	if (step > 0 && allow_depth < KNOWN_BLOCKS)
		allowed_blocks[allow_depth] =
			(struct allowed_block){ mark_state.handler,
						mark_state.deferred };
	allow_depth += step;
	mark_need_extra(MARK_EXTRA_SCOPES);
	mark_before_unwind = allow_depth ? end_allowed_blocks : NULL;
	if (mark_late.supervisor)
		mark_late.supervisor->allowing(step,
					       __builtin_return_address(0));
}

void mark_no_alloc_enter(void)
{
	if (mark_unlikely(!mark_late.scope_policy))
		first_scope();
	if (mark_late.supervisor)
		mark_late.supervisor->entering_scope();
	mark_no_alloc_depth++;
	mark_divert_begin();
}

void mark_no_alloc_leave(void *unused)
{
	mark_divert_end();
	mark_no_alloc_depth--;
}
