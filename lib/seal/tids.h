/* SPDX-License-Identifier: MIT */
/* Reads the ids in a /proc/PID/task, without malloc. */
#ifndef MARK_SEAL_TIDS_H
#define MARK_SEAL_TIDS_H

#include <dirent.h>
#include <stdlib.h>

/* Give @fd, the open directory, and zeroes for the rest. */
struct mark_tids {
	int fd;
	ssize_t at;
	ssize_t length;
	char entries[1024] __attribute__((aligned(8)));
};

/* Returns 0 after the last. */
static inline pid_t mark_tids_next(struct mark_tids *tids)
{
	pid_t tid = 0;

	while (!tid) {
		const struct dirent64 *entry;

		if (tids->at >= tids->length) {
			tids->at = 0;
			tids->length = getdents64(tids->fd, tids->entries,
						  sizeof(tids->entries));
		}
		if (tids->length <= 0)
			break;
		entry = (const struct dirent64 *)(tids->entries + tids->at);
		tids->at += entry->d_reclen;
		tid = (pid_t)strtol(entry->d_name, NULL, 10);
	}
	return tid;
}

#endif /* MARK_SEAL_TIDS_H */
