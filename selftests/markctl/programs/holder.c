// SPDX-License-Identifier: GPL-2.0-only
/* holder NAME [profile]: makes two pools, creates "ready", and stays. */
#include <err.h>
#include <fcntl.h>
#include <mark.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "unwind/unwind.h"

static volatile unsigned long turns;

static __attribute__((noinline)) void spin(void)
{
	for (;;)
		turns++;
}

static int start_profile(void)
{
	struct markpool_profile_start start = { .size = sizeof(start),
						.hz = 1000 };

	return mark_objects_upload() ?:
		       mark_profile_call(MARKPOOL_IOC_PROFILE_START, &start,
					 "sample");
}

int main(int argc, char **argv)
{
	struct mark_arena *first, *second;

	prctl(PR_SET_NAME, argv[1]);
	first = mark_arena_create(argv[1], 1 << 20, MARK_POOL_PINNED);
	second = mark_arena_create("tables", 2 << 20, MARK_POOL_PINNED);
	if (!first || !second || mark_pool_seal(second, MARK_SEAL_WRITE) ||
	    (argc > 2 && start_profile()))
		errx(1, "%s", mark_last_error());
	close(creat("ready", 0666));
	if (argc > 2)
		spin();
	return pause();
}
