// SPDX-License-Identifier: GPL-2.0-only
/*
 * The system calls that the object list and the unwinder may make, by seccomp.
 * Runs on: host
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "unwind/objects.h"
#include "unwind/unwind.h"

#define MAX 64
#define ALLOW(name)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void allow_only_memory_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		ALLOW(mmap),
		ALLOW(munmap),
		ALLOW(mprotect),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		abort();
}

static bool stack_is_whole(void)
{
	__u64 frames[MAX];
	unsigned int depth = mark_backtrace(frames, MAX, NULL);

	return MARKPOOL_FRAME_KIND(frames[depth - 1]) == MARKPOOL_KIND_CODE;
}

TEST(refresh_keeps_to_the_calls_of_the_loader)
{
	mark_sandboxed = true;
	allow_only_memory_calls();
	_exit(mark_objects_refresh() || mark_objects()->map.nr_objects < 3 ||
	      stack_is_whole());
}

TEST(backtrace_makes_no_call_on_its_own_stack)
{
	ASSERT_EQ(0, mark_objects_refresh());
	mark_backtrace_bounds(NULL, program_invocation_name);
	allow_only_memory_calls();
	_exit(!stack_is_whole());
}

TEST_HARNESS_MAIN
