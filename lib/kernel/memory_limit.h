/* SPDX-License-Identifier: MIT */
/*
 * How much more memory a process can use without waking the OOM killer. A @pid
 * of 0 stands for the caller.
 */
#ifndef MARK_KERNEL_MEMORY_LIMIT_H
#define MARK_KERNEL_MEMORY_LIMIT_H

#include <mark/base.h>
#include <sys/types.h>

/* The least that the machine and each cgroup (version 2) above it have left. */
struct mark_memory_limit {
	uint64_t bytes;
	bool by_cgroup;
};

struct mark_memory_limit mark_memory_limit(pid_t pid);

/* The anonymous memory that the process has resident. */
uint64_t mark_resident_bytes(pid_t pid);

/* Returns 0 if @bytes more fit; else -ENOMEM, as "cannot @what: ...". */
int mark_memory_check(pid_t pid, const char *what, uint64_t bytes);

#endif /* MARK_KERNEL_MEMORY_LIMIT_H */
