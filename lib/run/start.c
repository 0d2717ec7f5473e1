// SPDX-License-Identifier: MIT
/* Takes charge of a process: as it is loaded, at main, and after a fork. */
#include <errno.h>
#include <mark/operations.h>
#include <mark/profile.h>

#include "core/error.h"
#include "core/fork.h"
#include "heap/divert.h"
#include "run/allocator.h"
#include "run/channel.h"
#include "run/check.h"
#include "run/events.h"
#include "run/helper.h"
#include "run/holders.h"
#include "run/libc.h"
#include "run/plan.h"
#include "run/selection.h"
#include "run/std_thread.h"
#include "run/threads.h"
#include "run/watcher.h"
#include "seal/faults.h"
#include "seal/late.h"
#include "seal/seal.h"

static main_function *program_main;
static bool main_reached;
static _Atomic bool fork_noted;

static void first_scope(void)
{
	if (recording()) {
		CHECK_WORK;

		if (!record->policy && events_prepare())
			refuse("%s", mark_last_error());
		record->scoped = true;
	}
}

static const struct mark_supervisor supervisor = {
	.observer = { watcher_admit, watcher_served, watcher_freeing },
	.seal = check_seal_called,
	.first_scope = first_scope,
};

static void publish_pool(void)
{
	struct mark_pool *pool = mark_default_target();
	struct mark_pool_stats stats;

	mark_pool_stats(pool, &stats);
	record->bounded = !!(stats.guarantees & MARK_GUARANTEE_BOUNDED);
	if (!mark_heap_publish(pool, &record->usage))
		record->usage =
			(struct mark_usage){ stats.size, stats.peak, 0 };
}

static void begin_record(void)
{
	check_start();
	publish_pool();
	channel_note_module();
	if (plan()->holders) {
		if (events_prepare() || holders_start())
			refuse("%s", mark_last_error());
		mark_divert_all();
	}
	helper_start();
}

/* What is mapped after the seal is not pinned, so a fork makes it fault again. */
static void before_fork(void)
{
	const struct event event = { .tree = RECORD_FIRSTS,
				     .phase = MARKPOOL_PHASE_LATE,
				     .tag = RECORD_FORKED };

	if (recording() && record->sealed_ns && !fork_noted) {
		fork_noted = true;
		events_add(&event);
	}
	own_tid();
	activity.forking = true;
	/* A seal takes the loader's lock, which would stay taken in the child. */
	if (!activity.ours)
		mark_lock(&mark_sealed.lock);
}

static void in_parent(void)
{
	if (!activity.ours)
		mark_unlock(&mark_sealed.lock);
	activity.forking = false;
}

static void in_child(void)
{
	int saved = errno;

	activity = (struct activity){ 0 };
	fork_noted = false;
	mark_faults_excused = false;
	mark_late.scope_policy = 0;
	events_forget();
	selection_forget();
	threads_forget();
	channel_open(NEWS_FORKED);
	if (recording()) {
		begin_record();
		/* A daemon's main has begun, and it is the child that runs it. */
		if (main_reached && plan()->when.kind == WHEN_MAIN)
			check_seal();
	}
	errno = saved;
}

static const struct mark_fork_handlers fork_handlers = {
	.prepare = before_fork,
	.parent = in_parent,
	.child = in_child,
};

static void start_profile(void)
{
	const char *hz = secure_getenv(RUN_ENV_HZ);

	if (hz && mark_profile_start(strtoul(hz, NULL, 10)))
		refuse("no profile: %s", mark_last_error());
}

static __attribute__((constructor)) void at_load(void)
{
	int saved = errno;

	libc();
	/* A process that cannot have its pool ends here, with no hello. */
	if (plan()->matched)
		mark_default_target();
	if (*plan()->channel)
		channel_open(NEWS_STARTED);
	mark_seal_set_up();
	if (record)
		mark_fork_register(MARK_FORK_RUN, &fork_handlers);
	if (recording()) {
		if (mark_late.policy || mark_late.scope_policy)
			refuse("a library's constructor sealed it before markctl could watch");
		mark_late.supervisor = &supervisor;
		mark_default_observe(&supervisor.observer);
		std_thread_set_up();
		start_profile();
		begin_record();
	}
	errno = saved;
}

/* What cannot be checked does not start, so that nobody waits for it in vain. */
static void before_main(void)
{
	int saved = errno;

	main_reached = true;
	allocator_check_replaced();
	if (plan()->when.kind == WHEN_MAIN)
		check_seal();
	if (*record->refusal)
		_exit(MARK_EXIT_REFUSED);
	errno = saved;
}

static int enter_main(int argc, char **argv, char **envp)
{
	int status;

	if (recording())
		before_main();
	pthread_cleanup_push(threads_ending, NULL);
	status = program_main(argc, argv, envp);
	pthread_cleanup_pop(false);
	check_exit();
	return status;
}

EXPORTED int __libc_start_main(main_function *main, int argc, char **argv,
			       void (*init)(void), void (*fini)(void),
			       void (*loader_fini)(void), void *stack_end)
{
	program_main = main;
	return libc()->__libc_start_main(enter_main, argc, argv, init, fini,
					 loader_fini, stack_end);
}
