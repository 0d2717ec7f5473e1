// SPDX-License-Identifier: MIT
/* The thread that seals at a time, on an order, or as real-time threads come. */
#include "run/helper.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/pidfd.h>

#include "kernel/sys.h"
#include "run/channel.h"
#include "run/check.h"
#include "run/libc.h"
#include "run/plan.h"
#include "run/selection.h"
#include "run/watcher.h"

#define NS_PER_S 1000000000
#define POLL_NS 10000000
#define STACK_BYTES (64 << 10)

static pthread_t thread;
static bool running;

/* Returns the order, which is RECORD_WAIT at the deadline. 0 means none. */
static enum record_order await(uint64_t deadline_ns)
{
	const struct timespec deadline = { deadline_ns / NS_PER_S,
					   deadline_ns % NS_PER_S };

	while (record->order == RECORD_WAIT &&
	       mark_sys(futex, &record->order, FUTEX_WAIT_BITSET, RECORD_WAIT,
			deadline_ns ? &deadline : NULL, NULL,
			FUTEX_BITSET_MATCH_ANY) != -ETIMEDOUT)
		;
	return record->order;
}

static void follow_threads(void)
{
	do {
		CHECK_WORK;

		selection_review_all();
	} while (!*record->refusal &&
		 await(run_now_ns() + POLL_NS) == RECORD_WAIT);
}

/* The run may have hours to go: borrow the program's standard error. */
static void say_refusal(void)
{
	int fd = pidfd_getfd(pidfd_open(getpid(), 0), STDERR_FILENO, 0);

	if (dup2(fd, STDERR_FILENO) >= 0)
		channel_say_refusal();
}

static void *help(void *unused)
{
	const struct when *when = &plan()->when;

	/* With no descriptor, it neither disturbs the program's nor holds one open. */
	close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
	libc()->prctl(PR_SET_NAME, "markctl");
	check_exempt_self();
	if (when->kind == WHEN_REALTIME)
		follow_threads();
	else if (await(when->kind == WHEN_TIME ? record->started_ns + when->ns :
						 0) != RECORD_STOP)
		check_seal();
	if (*record->refusal)
		say_refusal();
	activity.ours = true;
	return NULL;
}

/* libc takes the program's thread-local storage out of each stack. */
static size_t stack_size(const pthread_attr_t *attr)
{
	size_t (*least)(const pthread_attr_t *attr) =
		dlsym(RTLD_DEFAULT, "__pthread_get_minstack");

	return STACK_BYTES + (least ? least(attr) : 0);
}

static int create(void)
{
	pthread_attr_t attr;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, stack_size(&attr));
	pthread_attr_setsigmask_np(&attr, &all);
	error = libc()->pthread_create(&thread, &attr, help, NULL);
	pthread_attr_destroy(&attr);
	return error;
}

void helper_start(void)
{
	enum when_kind kind = plan()->when.kind;
	int error;

	running = false;
	if (kind == WHEN_CALLED || kind == WHEN_MAIN)
		return;
	error = create();
	if (error)
		refuse("cannot start the thread that seals: %s",
		       strerrordesc_np(error));
	running = !error;
}

void helper_stop(void)
{
	if (!running)
		return;
	running = false;
	record->order = RECORD_STOP;
	mark_sys(futex, &record->order, FUTEX_WAKE, 1);
	libc()->pthread_join(thread, NULL);
}
