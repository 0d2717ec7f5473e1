// SPDX-License-Identifier: MIT
/*
 * fork() in a process that has pinned memory.
 *
 * An ordinary fork write-protects each page, so a thread that writes stops until it
 * is over, and the child sees one moment. Pinned pages are copied one by one while
 * the other threads run on. glibc keeps its streams and its heap still for a fork,
 * but not its lists of stacks, which the child walks before any handler runs. So
 * hold their lock too. It has to be the last: other libraries' handlers join and
 * start threads.
 */
#include "seal/residency.h"

#include <errno.h>
#include <sys/single_threaded.h>

#include "core/constructor.h"
#include "core/error.h"
#include "core/fork.h"
#include "core/streams.h"
#include "kernel/unused.h"
#include "seal/glibc.h"
#include "unwind/unwind.h"

/* Whether no other handler runs between ours and the system call. */
static _Atomic bool leading;

/* What this thread has taken for its fork. */
static MARK_TLS struct {
	bool streams;
	bool stacks;
	bool unused;
} taken;

static void before_fork(void)
{
	bool wanted = leading && mark_fork_copies_pins;
	int saved_errno = errno;

	/* The child walks the streams too, so none may be put in an unused part. */
	taken.streams = wanted && !__libc_single_threaded;
	if (taken.streams)
		lock_streams();
	taken.stacks = taken.streams && mark_glibc_lock_stacks();
	taken.unused = wanted && !mark_sandboxed;
	if (taken.unused)
		mark_unused_withhold();
	errno = saved_errno;
}

static void in_parent(void)
{
	if (taken.unused)
		mark_unused_in_parent();
	if (taken.stacks)
		mark_glibc_unlock_stacks();
	if (taken.streams)
		unlock_streams();
}

static void in_child(void)
{
	if (taken.unused)
		mark_unused_in_child();
	if (taken.streams) {
		mark_glibc_forget_stacks();
		reset_streams_lock();
	}
}

static const struct mark_fork_handlers fork_handlers = {
	.prepare = before_fork,
	.parent = in_parent,
	.child = in_child,
};

static void lead(void)
{
	mark_fork_register(MARK_FORK_PINS, &fork_handlers);
	leading = leading || mark_glibc_lead_fork(mark_fork_prepare);
}

/* While there is one thread, no other can be forking. */
static __attribute__((constructor(101))) void lead_early(void)
{
	MARK_OWN_WORK;

	if (__libc_single_threaded)
		lead();
}

void mark_forking_expect_pins(void)
{
	static bool warned;

	lead();
	if (!leading && !warned)
		mark_warn(
			"fork() is not protected, as glibc's fork handlers or lists of stacks are not laid out as expected: the child of a pinned process may hang if threads start or end meanwhile; use posix_spawn()");
	warned = !leading;
	mark_fork_copies_pins = true;
}
