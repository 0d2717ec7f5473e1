// SPDX-License-Identifier: MIT
/* markctl check: what holds for this user on this machine, by trying it. */
#include <errno.h>
#include <mark/device.h>
#include <mark/remote.h>
#include <mark/units.h>
#include <mark/verbs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <linux/markpool_profile.h>

#include "cmd/commands.h"
#include "text.h"

#define EXIT_WEAKER 1
#define TRIAL_POOL_BYTES (64 << 10)

static bool report(const char *subject, bool good, const char *detail)
{
	g_autofree char *safe = text_make_safe(detail);

	printf("%-4s %-8s %s\n", good ? "ok" : "FAIL", subject, safe);
	return good;
}

static bool check_device(void)
{
	int fd = mark_device_open();

	if (fd < 0)
		return report("device", false, mark_last_error());
	close(fd);
	return report("device", true,
		      MARKPOOL_DEVICE
		      ", interface version " G_STRINGIFY(MARKPOOL_ABI_VERSION));
}

static bool check_pool(void)
{
	struct mark_arena *arena =
		mark_arena_create("check", TRIAL_POOL_BYTES, MARK_POOL_PINNED);
	int err;

	if (!arena)
		return report("pools", false, mark_last_error());
	err = mark_pool_seal(arena, MARK_SEAL_ALLOC);
	report("pools", !err,
	       err ? mark_last_error() : "one was pinned and sealed");
	mark_pool_destroy(arena);
	return !err;
}

static bool check_profiler(void)
{
	struct markpool_profile_start start = { .size = sizeof(start),
						.hz = 1,
						.nodes = MARKPOOL_MIN_NODES };
	g_autofree char *cause = NULL;
	int fd = mark_device_open();

	if (fd < 0)
		return report("profiler", false, mark_last_error());
	if (ioctl(fd, MARKPOOL_IOC_PROFILE_START, &start))
		cause = g_strconcat(
			"cannot start the profiler: ", g_strerror(errno), NULL);
	close(fd);
	return report("profiler", !cause, cause ?: "sampling started");
}

/* The module of release 0.1.0 has the same interface version, but lacks this. */
static bool check_monitor(void)
{
	int target = mark_remote_open(getpid());

	if (target < 0)
		return report("monitor", false, mark_last_error());
	close(target);
	return report("monitor", true, "it can attach to a process");
}

static void report_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	printf("%-4s %-8s %s\n", "", "memlock",
	       limit.rlim_cur == RLIM_INFINITY ?
		       "unlimited" :
		       mark_format_size(limit.rlim_cur).text);
}

static int check_main(int count, char **operands)
{
	bool device, good;

	if (count)
		quit("check takes no operand, but was given '%s'", operands[0]);
	device = check_device();
	good = device && check_pool();
	good &= device && check_profiler();
	good &= device && check_monitor();
	report_limit();
	if (!device)
		puts("\nWithout the module, heap limits and late allocations are still checked.\n"
		     "These guarantees are off:\n"
		     "  pinning: fork and compaction can still cause page faults\n"
		     "  seals that the kernel enforces\n"
		     "  stacks of page faults, which are only counted and fail no run\n"
		     "  profiles");
	return good ? 0 : EXIT_WEAKER;
}

const struct command check_command = {
	.name = "check",
	.purpose = "Say which guarantees hold here, and how to get the rest",
	.main = check_main,
};
