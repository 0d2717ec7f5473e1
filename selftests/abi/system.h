/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests need of Linux. An int result is 0 or a negative errno. */
#ifndef SELFTESTS_SYSTEM_H
#define SELFTESTS_SYSTEM_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGES(n) ((size_t)(n)*getpagesize())
#define MIB(n) ((size_t)(n) << 20)

/* A user that nothing else in the guest runs as, and the device's group. */
#define TEST_UID 4242
#define DEVICE_GID 100

/* Turns the result of a system call into the kernel's form. */
static inline long result(long value)
{
	return value < 0 ? -errno : value;
}

/* Returns the length read, and ends @text with a zero. */
int read_file(const char *path, char *text, size_t size);
int write_file(const char *path, const char *text);
/* The number that follows @label in a file, or -1. */
long read_field(const char *path, const char *label);

char *map_private(size_t bytes);
void *map_shared(size_t bytes);
/* The start of the first mapping with @name in its path, or NULL. */
char *find_mapping(const char *name);
/* The page frame under an address, or 0 if there is none. For root. */
uint64_t frame_of(const void *address);

/* One access. They return 0, or the signal that it raised. */
int try_read(const char *address, char *value);
int try_write(char *address, char value);
/* Writes to each page the byte that it holds. */
void touch_pages(char *start, size_t bytes);
long thread_faults(void);
/* Long-term and other pins, over the whole machine. For root. */
long pinned_pages(void);

int set_memlock(rlim_t bytes);
/* Pins as TEST_UID would with no limit, but keeps root's other powers. */
int become_charged(void);
/* Drops all privilege, but may open the device, and stays dumpable. */
int become_user(uid_t uid, rlim_t memlock);
/* The exit status of a child, or 128 plus the signal that killed it. */
int wait_for(pid_t child);
/* A child stops itself with raise(SIGSTOP); these see that, and end it. */
bool wait_stopped(pid_t child);
int resume(pid_t child);
int kill_child(pid_t child);

/* Private memory, resident in base pages. */
char *fill_private(size_t bytes);

/* Compaction moves pages up into holes; it leaves large free blocks alone. */
void make_holes(char *start, size_t bytes);

#endif /* SELFTESTS_SYSTEM_H */
