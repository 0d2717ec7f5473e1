/* SPDX-License-Identifier: MIT */
/*
 * How much more memory a process can use without waking the OOM killer. A @pid
 * of 0 stands for the caller.
 */
#ifndef MARK_KERNEL_MEMORY_LIMIT_H
#define MARK_KERNEL_MEMORY_LIMIT_H

#include <mark/base.h>
#include <sys/types.h>

/**
 * struct mark_memory_limit - The least that the machine and each cgroup have left
 * @bytes: That much.
 * @cause: For a message: which of them it is.
 */
struct mark_memory_limit {
	uint64_t bytes;
	const char *cause;
};

struct mark_memory_limit mark_memory_limit(pid_t pid);

/* What the process has resident, by a @field of its status such as "RssAnon:". */
uint64_t mark_resident_bytes(pid_t pid, const char *field);

/* Returns 0 if @bytes more fit; else -ENOMEM, as "cannot @what: ...". */
int mark_memory_check(pid_t pid, const char *what, uint64_t bytes);

#endif /* MARK_KERNEL_MEMORY_LIMIT_H */
