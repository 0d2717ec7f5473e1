// SPDX-License-Identifier: GPL-2.0-only
/* Steps by which a program confines itself. */
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "steps.h"

#define ALLOW(name)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Any system call but those of threads, children, memory and the loader kills. */
STEP(seccomp)
{
	static struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(read),
		ALLOW(write),
		ALLOW(openat),
		ALLOW(close),
		ALLOW(pread64),
		ALLOW(newfstatat),
		ALLOW(fstat),
		ALLOW(brk),
		ALLOW(mmap),
		ALLOW(munmap),
		ALLOW(mprotect),
		ALLOW(madvise),
		ALLOW(futex),
		ALLOW(clone),
		ALLOW(clone3),
		ALLOW(wait4),
		ALLOW(exit),
		ALLOW(exit_group),
		ALLOW(set_robust_list),
		ALLOW(rseq),
		ALLOW(rt_sigaction),
		ALLOW(rt_sigprocmask),
		ALLOW(getrandom),
		ALLOW(clock_nanosleep),
		ALLOW(faccessat),
		ALLOW(sched_getaffinity),
#ifdef __x86_64__
		ALLOW(execve),
		ALLOW(access),
		ALLOW(arch_prctl),
		ALLOW(set_tid_address),
		ALLOW(prlimit64),
#endif
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules),
					   rules };

	require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	if (!strcmp(text, "syscall"))
		require(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0,
				 &filter));
	else
		require(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

/* Lets a thread do no more than sleep, write and exit; or with "any", all. */
STEP(confine)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		ALLOW(write),
		ALLOW(clock_nanosleep),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, strcmp(text, "any") ?
						  SECCOMP_RET_KILL_PROCESS :
						  SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules),
					   rules };

	require(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	require(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

/* A child of vfork() that ends as if it had memory of its own. */
STEP(vfork_in_vain)
{
	if (!vfork()) {
		execl("/missing", "missing", NULL);
		exit(127);
	}
}

/* Linux refuses this to a process that has a second thread. */
STEP(unshare)
{
	require(!unshare(CLONE_NEWUSER | CLONE_NEWNET | CLONE_NEWPID));
}

STEP(become)
{
	require(!setgroups(0, NULL) && !setgid(number(text)) &&
		!setuid(number(text)));
}

/* Runs the program that is named, with no argument. */
STEP(exec)
{
	execl(text, text, NULL);
	require(false);
}
