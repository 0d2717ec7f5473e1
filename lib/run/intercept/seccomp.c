// SPDX-License-Identifier: MIT
/* Whether a seccomp filter leaves the library its one system call. */
#include "run/intercept/wrappers.h"

#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/syscall.h>

#include "run/sensor.h"

#ifdef __aarch64__
#define OWN_ARCH AUDIT_ARCH_AARCH64
#else
#define OWN_ARCH AUDIT_ARCH_X86_64
#endif

/*
 * Runs @filter on @call. The kernel has checked its jumps and offsets. An
 * instruction that neither libseccomp nor its like emits counts as a refusal.
 */
static bool allows(const struct sock_fprog *filter,
		   const struct seccomp_data *call)
{
	uint32_t value = 0;

	for (const struct sock_filter *at = filter->filter;; at++) {
		switch (at->code) {
		case BPF_LD | BPF_W | BPF_ABS:
			memcpy(&value, (const char *)call + at->k,
			       sizeof(value));
			break;
		case BPF_ALU | BPF_AND | BPF_K:
			value &= at->k;
			break;
		case BPF_JMP | BPF_JA:
			at += at->k;
			break;
		case BPF_JMP | BPF_JEQ | BPF_K:
			at += value == at->k ? at->jt : at->jf;
			break;
		case BPF_JMP | BPF_JGT | BPF_K:
			at += value > at->k ? at->jt : at->jf;
			break;
		case BPF_JMP | BPF_JGE | BPF_K:
			at += value >= at->k ? at->jt : at->jf;
			break;
		case BPF_JMP | BPF_JSET | BPF_K:
			at += value & at->k ? at->jt : at->jf;
			break;
		case BPF_RET | BPF_K:
			value = at->k & SECCOMP_RET_ACTION_FULL;
			return value == SECCOMP_RET_ALLOW ||
			       value == SECCOMP_RET_LOG;
		default:
			return false;
		}
	}
}

static bool allows_futex(const struct sock_fprog *filter, int operation)
{
	const struct seccomp_data call = {
		.nr = SYS_futex,
		.arch = OWN_ARCH,
		.args = { (uintptr_t)sensor.board, operation },
	};

	return allows(filter, &call);
}

void seccomp_installed(const struct sock_fprog *filter)
{
	if (!filter || !allows_futex(filter, FUTEX_WAIT) ||
	    !allows_futex(filter, FUTEX_WAKE))
		sensor.mute = true;
}
