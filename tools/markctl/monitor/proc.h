/* SPDX-License-Identifier: MIT */
/* What /proc says of processes and their threads. */
#ifndef MARKCTL_MONITOR_PROC_H
#define MARKCTL_MONITOR_PROC_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "seal/maps.h"

/* The children of any of @pid's threads, as uint32_t. */
GArray *proc_children(uint32_t pid);

/* The ids of @pid's threads, as uint32_t. */
GArray *proc_threads(uint32_t pid);

/* How many nanoseconds our time namespace adds to the monotonic clocks. */
int64_t proc_time_offset(void);

/* 0 if @pid has no parent, or has gone. */
uint32_t proc_parent(uint32_t pid);

/* Whether it has begun to exit, and is no zombie yet: so it still has its children. */
bool proc_is_exiting(uint32_t pid);

/* When it started, in clock ticks since the boot; 0 if it has gone. */
uint64_t proc_start_time(uint32_t pid);

/* Its effective user, or (uid_t)-1 if it has gone. */
uid_t proc_owner(uint32_t pid);

/* The process that thread @tid is of, or 0. */
uint32_t proc_thread_group(uint32_t tid);

/* The page faults of all its threads, past and present. */
uint64_t proc_faults(uint32_t pid);

/* Its arguments, to be freed. There are none if it has gone. */
GStrv proc_command(uint32_t pid);

/* The path of its executable, to be freed; NULL if that cannot be read. */
char *proc_program(uint32_t pid);

/* Identifies that file, even if it is renamed or deleted; zeroes on failure. */
struct mark_file_id proc_program_id(uint32_t pid);

/* The id that a process or a thread has in its own PID namespace, or 0. */
uint32_t proc_inner_id(uint32_t id);

/* The id by which we know the thread that @pid knows as @inner, or 0. */
uint32_t proc_outer_tid(uint32_t pid, uint32_t inner);

/* Whether @pid has a seccomp filter that we have not. */
bool proc_is_sandboxed(uint32_t pid);

/* Whether a process must name a tracer that is not its ancestor. */
bool proc_has_yama(void);

/* Whether it has a mapping that starts at @address, or hides them all. */
bool proc_may_map(uint32_t pid, uint64_t address);

/* The path of the file that @pid has mapped at @address, to be freed; or NULL. */
char *proc_mapped_file(uint32_t pid, uint64_t address);

/* The name of the mapping that @maps is at, without " (deleted)"; to be freed. */
char *proc_mapping_path(const struct mark_maps *maps);

/* These two return false if the thread has gone. */
bool proc_thread_name(uint32_t pid, uint32_t tid, char name[16]);
bool proc_thread_faults(uint32_t pid, uint32_t tid, uint32_t *faults);

#endif /* MARKCTL_MONITOR_PROC_H */
