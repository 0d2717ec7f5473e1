// SPDX-License-Identifier: GPL-2.0-only
/* The hot paths call neither the kernel nor malloc. Runs on: host */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "hot_path.h"
#include "kselftest_harness.h"

static volatile int mallocs;

void *libc_malloc(size_t bytes) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t bytes) __asm__("__libc_calloc");

void *malloc(size_t bytes)
{
	mallocs++;
	return libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
	mallocs++;
	return libc_calloc(count, bytes);
}

/* From here, any system call of this thread's but exit_group is SIGSYS. */
static void forbid_system_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = { 4, steps };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		_exit(KSFT_FAIL);
}

static void run_silently(void *unused)
{
	mark_protected_init(&hot_object, 0);
	mallocs = 0;
	forbid_system_calls();
	_exit(run_hot_path(20000) && !mallocs ? KSFT_PASS : KSFT_FAIL);
}

TEST(task_is_silent_from_its_first_use)
{
	run_task((struct mark_task_attr){ 0 }, run_silently, NULL);
	ASSERT_TRUE(false);
}

static void *warm_up_and_run(void *unused)
{
	mark_protected_init(&hot_object, 0);
	mallocs = 0;
	if (!run_hot_path(1) || mallocs)
		_exit(KSFT_FAIL);
	run_silently(NULL);
	return NULL;
}

TEST(main_thread_is_silent_after_its_first_use)
{
	warm_up_and_run(NULL);
}

TEST(plain_thread_is_silent_after_its_first_use)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, warm_up_and_run, NULL));
	ASSERT_EQ(-1, pthread_join(thread, NULL));
}

TEST_SIGNAL(the_filter_notices_a_call, SIGSYS)
{
	forbid_system_calls();
	mark_delay_until(0);
}

TEST_HARNESS_MAIN
