/* SPDX-License-Identifier: MIT */
/* How much more memory the process can use without waking the OOM killer. */
#ifndef MARK_KERNEL_ROOM_H
#define MARK_KERNEL_ROOM_H

#include <mark/base.h>

/* The least that the machine and each cgroup (version 2) above us have left. */
struct mark_room {
	uint64_t bytes;
	bool by_cgroup;
};

struct mark_room mark_room(void);

/* The anonymous memory that the process has resident. */
uint64_t mark_resident_bytes(void);

/* Returns 0 if @bytes more fit; else -ENOMEM, as "cannot @what: ...". */
int mark_room_check(const char *what, uint64_t bytes);

#endif /* MARK_KERNEL_ROOM_H */
