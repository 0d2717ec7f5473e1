// SPDX-License-Identifier: MIT
/* Starts and stops sampling: by hand, at start-up, across fork and at exit. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "core/constructor.h"
#include "core/error.h"
#include "core/fork.h"
#include "core/settings.h"
#include "profile/profile.h"
#include "unwind/unwind.h"

#define DEFAULT_HZ 1000

static unsigned int rate = DEFAULT_HZ;
static unsigned int nodes;
static bool sampling;

/* The process that has samples to save. A child has none of its parent's. */
static pid_t sampled;

int mark_profile_start(unsigned int hz)
{
	struct markpool_profile_start start = {
		.size = sizeof(start),
		.hz = hz ? hz : rate,
		.nodes = nodes,
	};
	int error;

	if (hz > MARKPOOL_MAX_HZ)
		return mark_fail(EINVAL,
				 "cannot sample at %u Hz: the most is %d", hz,
				 MARKPOOL_MAX_HZ);
	error = mark_objects_upload();
	if (!error)
		error = mark_profile_call(MARKPOOL_IOC_PROFILE_START, &start,
					  "start sampling");
	if (error == -EBUSY)
		return mark_fail(EBUSY, "sampling is already on");
	if (error)
		return error;
	rate = start.hz;
	sampling = true;
	sampled = getpid();
	return 0;
}

int mark_profile_stop(void)
{
	struct markpool_profile_stop stop = { .size = sizeof(stop) };
	int error;

	if (!sampling)
		return mark_fail(ENOENT, "sampling is not on");
	error = mark_profile_call(MARKPOOL_IOC_PROFILE_STOP, &stop,
				  "stop sampling");
	if (!error)
		sampling = false;
	return error;
}

/* A program that cannot be profiled still has its own work to do. */
static void start_or_warn(void)
{
	if (mark_profile_start(0))
		mark_warn("no profile: %s", mark_last_error());
}

static void after_fork(void)
{
	int saved = errno;

	if (sampling) {
		sampling = false;
		if (!mark_sandboxed)
			start_or_warn();
	}
	errno = saved;
}

static unsigned int rate_setting(void)
{
	const char *text = secure_getenv("MARK_PROFILE_HZ");
	unsigned long hz;
	char *end;

	if (!text || !*text)
		return DEFAULT_HZ;
	hz = strtoul(text, &end, 10);
	if (end == text || end[strspn(end, " \t\r\n")] || hz > MARKPOOL_MAX_HZ)
		mark_quit("MARK_PROFILE_HZ must be a whole number from 0 to %d",
			  MARKPOOL_MAX_HZ);
	return hz;
}

/* The least capacity that holds MARK_PROFILE_SIZE, or 0 for the default. */
static unsigned int nodes_setting(void)
{
	const size_t node = sizeof(struct markpool_node);
	size_t bytes = mark_setting_size(0, "MARK_PROFILE_SIZE");
	unsigned int capacity = MARKPOOL_MIN_NODES;

	if (bytes > MARKPOOL_MAX_NODES * node)
		mark_quit("MARK_PROFILE_SIZE can be at most %zuM",
			  MARKPOOL_MAX_NODES * node >> 20);
	while (capacity * node < bytes)
		capacity *= 2;
	return bytes ? capacity : 0;
}

void mark_profile_begin(void)
{
	static bool begun;
	unsigned int hz;

	/* An object that does not need libc may be initialised before it. */
	if (begun || !environ)
		return;
	begun = true;
	/* Whoever runs a setuid program must not choose where it writes. */
	if (getauxval(AT_SECURE))
		return;
	nodes = nodes_setting();
	hz = rate_setting();
	if (hz) {
		rate = hz;
		start_or_warn();
	}
}

static const struct mark_fork_handlers fork_handlers = {
	.child = after_fork,
};

static __attribute__((constructor)) void at_load(void)
{
	MARK_OWN_WORK;
	int saved = errno;

	mark_profile_begin();
	mark_profile_choose_file();
	mark_fork_register(MARK_FORK_PROFILE, &fork_handlers);
	errno = saved;
}

static __attribute__((destructor)) void at_exit(void)
{
	if (sampled && sampled == getpid())
		mark_profile_save_at_exit();
}
