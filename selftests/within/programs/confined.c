// SPDX-License-Identifier: GPL-2.0-only
/*
 * confined ptrace|container COMMAND...: runs it under a seccomp filter that refuses
 * ptrace(), or else what Docker's default profile refuses to a process with no
 * capabilities.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(field) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define IF_CALL(name, skip) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, skip)
#define REFUSE(name) IF_CALL(name, 1), FAIL(EPERM)
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define PROGRAM(code) \
	((struct sock_fprog){ sizeof(code) / sizeof(*code), code })

#define NAMESPACES                                                     \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | \
	 CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET)

static struct sock_filter no_ptrace[] = { LOAD(nr), REFUSE(ptrace), ALLOW };

/* clang-format off */
static struct sock_filter container[] = {
	LOAD(nr),
	REFUSE(acct), REFUSE(add_key), REFUSE(bpf), REFUSE(chroot),
	REFUSE(clock_settime), REFUSE(delete_module), REFUSE(fanotify_init),
	REFUSE(finit_module), REFUSE(fsconfig), REFUSE(fsmount), REFUSE(fsopen),
	REFUSE(get_mempolicy), REFUSE(init_module), REFUSE(io_uring_enter),
	REFUSE(io_uring_register), REFUSE(io_uring_setup), REFUSE(kcmp),
	REFUSE(kexec_load), REFUSE(keyctl), REFUSE(mbind), REFUSE(migrate_pages),
	REFUSE(mount), REFUSE(move_mount), REFUSE(move_pages),
	REFUSE(open_by_handle_at), REFUSE(open_tree), REFUSE(perf_event_open),
	REFUSE(personality), REFUSE(pidfd_getfd), REFUSE(pivot_root),
	REFUSE(process_madvise), REFUSE(quotactl), REFUSE(reboot),
	REFUSE(request_key), REFUSE(set_mempolicy), REFUSE(sethostname),
	REFUSE(setns), REFUSE(settimeofday), REFUSE(swapoff), REFUSE(swapon),
	REFUSE(syslog), REFUSE(umount2), REFUSE(unshare), REFUSE(userfaultfd),
	IF_CALL(clone3, 1), FAIL(ENOSYS),
	IF_CALL(clone, 3), LOAD(args[0]),
	BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, NAMESPACES, 0, 1), FAIL(EPERM),
	ALLOW,
};
/* clang-format on */

int main(int argc, char **argv)
{
	struct sock_fprog filter = strcmp(argv[1], "ptrace") ?
					   PROGRAM(container) :
					   PROGRAM(no_ptrace);

	if (!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		execvp(argv[2], argv + 2);
	err(126, "%s", argv[2]);
}
