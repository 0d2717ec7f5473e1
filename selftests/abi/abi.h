/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's interface in short form. An int result is 0 or a negative errno. */
#ifndef SELFTESTS_ABI_H
#define SELFTESTS_ABI_H

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#include <linux/markpool_monitor.h>

#include "system.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

/* CALL(fd, COMMIT, commit, .address = a): an ioctl with its size filled in. */
#define CALL(fd, command, type, ...)                             \
	abi_call(fd, MARKPOOL_IOC_##command,                     \
		 &(struct markpool_##type){                      \
			 .size = sizeof(struct markpool_##type), \
			 __VA_ARGS__ })

/* A fresh descriptor; or, for these two, a negative errno. */
int abi_open(void);
/* With an @fd of -1 it uses a fresh descriptor. */
int abi_call(int fd, unsigned long command, void *arg);

/* Maps all of @fd's pool, at @where unless that is NULL. NULL on failure. */
char *pool_map(int fd, size_t bytes, void *where);
/* Creates and maps a pool called "test". NULL with errno set on failure. */
char *pool_mapped(size_t bytes, size_t header_bytes);
/* The same, and commits it. */
char *pool_committed(size_t bytes, size_t header_bytes);
int pool_commit(const void *address);
int pool_seal(const void *address, uint32_t seals, uint64_t trim_offset,
	      uint64_t trim_bytes);
/* All zeroes on failure. */
struct markpool_info info_of(const void *address);

/* A request with the stack sizes that libmark uses. */
struct markpool_seal_process seal_request(void);
int process_seal(void);
/* Opens a file in /proc/@pid. */
int open_proc(pid_t pid, const char *name, int flags);
/* The descriptor from MARKPOOL_IOC_ATTACH, or a negative errno. */
int attach_to(pid_t pid);
/* Adds an object of two rows to the caller's profile. */
int object_add(uint32_t index);

/*
 * The text of a file in a process's directory, without its newline, or the name
 * of the errno. It lasts until the thread's next call.
 */
const char *sysfs_text(uint64_t process_id, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* How many process directories there are, but for those that a profile keeps. */
int sysfs_count(void);

/* What counts against TEST_UID's limit now, after become_charged(). */
long charged_bytes(void);
/* The address of the caller's anchor page, or NULL. */
char *anchor_page(void);

int module_unload(void);
int module_insert(void);
/* Inserts it, and opens the device to ordinary users as the guest does. */
int module_load(void);

#endif /* SELFTESTS_ABI_H */
