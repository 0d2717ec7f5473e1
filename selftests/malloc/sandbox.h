/* SPDX-License-Identifier: GPL-2.0-only */
/* A seccomp filter for the calling thread. */
#ifndef SELFTESTS_MALLOC_SANDBOX_H
#define SELFTESTS_MALLOC_SANDBOX_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* From now on, any other system call of this thread kills the process. */
static inline void sandbox(const int *allowed, size_t count)
{
	struct sock_filter code[count + 3];
	struct sock_fprog filter = { count + 3, code };

	code[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0);
	for (size_t i = 0; i < count; i++)
		code[1 + i] = (struct sock_filter)BPF_JUMP(
			BPF_JMP | BPF_JEQ | BPF_K, allowed[i], count - i, 0);
	code[count + 1] = (struct sock_filter)BPF_STMT(
		BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
	code[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K,
						       SECCOMP_RET_ALLOW);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		abort();
}

#endif /* SELFTESTS_MALLOC_SANDBOX_H */
