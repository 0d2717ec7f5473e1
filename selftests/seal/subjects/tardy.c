// SPDX-License-Identifier: GPL-2.0-only
/* A preload that holds markctl up for a second as it takes on each process. */
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <unistd.h>

int pidfd_open(pid_t pid, unsigned int flags)
{
	sleep(1);
	return syscall(SYS_pidfd_open, pid, flags);
}
