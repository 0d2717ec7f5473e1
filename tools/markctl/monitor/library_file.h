/* SPDX-License-Identifier: MIT */
/* Reads the identity and the unwind table of code that another process has mapped. */
#ifndef MARKCTL_MONITOR_LIBRARY_FILE_H
#define MARKCTL_MONITOR_LIBRARY_FILE_H

#include <linux/markpool_profile.h>
#include <stdbool.h>
#include <stdint.h>

/* A line of /proc/PID/maps. */
struct code_mapping {
	uint32_t tid; /* a live thread of the process */
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	uint64_t header; /* where the start of the same file is mapped, or 0 */
	char *name; /* a path, or "[vdso]" */
};

struct library_file {
	int fd; /* or -1, if only the process's memory has it */
	struct markpool_row *rows;
	uint32_t nr_rows;
	struct markpool_object record; /* with no size and no path */
};

/* False, with nothing to clear, if @mapping is no part of a 64-bit ELF object. */
bool library_file_read(struct library_file *file,
		       const struct code_mapping *mapping);

void library_file_clear(struct library_file *file);

#endif /* MARKCTL_MONITOR_LIBRARY_FILE_H */
