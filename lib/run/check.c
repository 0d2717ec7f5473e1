// SPDX-License-Identifier: MIT
/* The check's beginning and end: the seal as markctl makes it, and shutdown. */
#include "run/check.h"

#include <errno.h>
#include <stdatomic.h>

#include "run/allocator.h"
#include "run/channel.h"
#include "run/events.h"
#include "run/libc.h"
#include "run/plan.h"
#include "run/selection.h"
#include "run/watcher.h"
#include "seal/faults.h"
#include "seal/late.h"
#include "seal/seal.h"
#include "unwind/unwind.h"

/* The process whose record it is: a child of vfork() sees the record too. */
static pid_t owner;
static pid_t helper;
static _Atomic bool watching_faults;

struct check_work check_begin(void)
{
	struct check_work work = { .saved_errno = errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &work.cancel_state);
	mark_lock(&mark_sealed.lock);
	activity.ours = true;
	return work;
}

void check_end(const struct check_work *work)
{
	activity.ours = false;
	mark_unlock(&mark_sealed.lock);
	pthread_setcancelstate(work->cancel_state, NULL);
	errno = work->saved_errno;
}

static void lift(void)
{
	mark_late_impose(0);
	if (watching_faults)
		mark_watch(0, MARKPOOL_PHASE_SHUTDOWN, 0);
}

void check_shut_down(void)
{
	uint64_t never = 0;
	int saved = errno;

	if (!recording() || record->shutdown_ns || getpid() != owner ||
	    !atomic_compare_exchange_strong(&record->shutdown_ns, &never,
					    run_now_ns()))
		return;
	mark_sealed.lifted = true;
	record->faults_at_shutdown = mark_faults_taken();
	lift();
	if (record->module)
		channel_note_module();
	errno = saved;
}

void check_exit(void)
{
	/* A signal handler may exit on a thread that holds the lock. */
	if (selection_by_name() && getpid() == owner && !activity.ours) {
		CHECK_WORK;

		if (selection_review_all())
			refuse(SELECTION_MISSED);
	}
	check_shut_down();
}

static int watch_faults(enum mark_late policy)
{
	int error = helper ? mark_watch(helper, MARKPOOL_PHASE_IGNORED, 0) : 0;

	if (!error)
		error = plan()->selective ?
				mark_watch(0, MARKPOOL_PHASE_UNCHECKED, 0) :
				mark_faults_forbid(0, policy);
	watching_faults = !error;
	channel_note_module();
	return error;
}

static int watch(enum mark_late policy)
{
	int error = record->module ? watch_faults(policy) : 0;

	if (error)
		return error;
	mark_late_impose(policy);
	record->policy = policy;
	/* Another thread may have begun to shut down meanwhile. */
	if (record->shutdown_ns)
		lift();
	return 0;
}

/* What has to be in memory before it is held. */
static int prepare(void)
{
	if (record->policy)
		return 0;
	allocator_check_private();
	/* libc's own calls of exit(), as in err(), do not come through ours. */
	atexit(check_exit);
	return events_prepare();
}

static int hold(enum mark_late policy)
{
	int error = mark_seal_hold(policy);

	if (error)
		return error;
	record->held = mark_sealed.held;
	channel_note_module();
	return 0;
}

static void note_sealed(void)
{
	if (record->sealed_ns)
		return;
	record->faults_at_seal = mark_faults_taken();
	record->sealed_ns = run_now_ns();
}

static int seal(enum mark_late policy)
{
	int error;

	if (record->shutdown_ns)
		return 0;
	error = prepare() ?: hold(policy) ?: watch(policy);
	if (error) {
		refuse("%s", mark_last_error());
		return error;
	}
	/* Under realtime, the end of a thread's grace is the seal. */
	if (plan()->when.kind != WHEN_REALTIME) {
		selection_review_all();
		note_sealed();
	}
	return 0;
}

int check_seal(void)
{
	CHECK_WORK;

	return record->sealed_ns ? 0 : seal(mark_late_policy(0));
}

static int set_phase(pid_t tid, enum markpool_phase phase)
{
	if (!watching_faults)
		return 0;
	return phase == MARKPOOL_PHASE_LATE ?
		       mark_faults_forbid(tid, record->policy) :
		       mark_watch(tid, phase, 0);
}

int check_seal_called(enum mark_late policy)
{
	int error;

	if (!record)
		return mark_seal_alone(policy);
	activity.ours = true;
	error = seal(policy);
	set_phase(own_tid(),
		  plan()->selective ? selection_phase() : MARKPOOL_PHASE_NONE);
	activity.ours = false;
	return error;
}

/* A thread that has warmed up may have mapped more: hold that as well. */
static int advance_realtime(enum markpool_phase phase)
{
	enum mark_late policy = record->policy ?: mark_late_policy(0);
	int error = record->policy ? 0 : prepare() ?: watch(policy);

	if (error || phase != MARKPOOL_PHASE_LATE)
		return error;
	return hold(policy);
}

bool check_thread(pid_t tid, enum markpool_phase phase)
{
	int error = 0;

	if (record->shutdown_ns || *record->refusal)
		return false;
	if (plan()->when.kind == WHEN_REALTIME)
		error = advance_realtime(phase);
	error = error ?: set_phase(tid, phase);
	if (error && error != -ESRCH)
		refuse("%s", mark_last_error());
	if (!error && phase == MARKPOOL_PHASE_LATE)
		note_sealed();
	return !error;
}

void check_exempt_self(void)
{
	CHECK_WORK;

	helper = own_tid();
	selection_exempt_self();
	if (watching_faults)
		mark_watch(helper, MARKPOOL_PHASE_IGNORED, 0);
}

void check_start(void)
{
	owner = getpid();
	helper = 0;
	watching_faults = false;
}
