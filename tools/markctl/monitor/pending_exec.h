/* SPDX-License-Identifier: MIT */
/*
 * Programs that have been started, and have not yet said hello. One that the
 * preload never enters cannot say so. Instead each exec is announced, or noticed,
 * and one that no hello follows was not checked.
 */
#ifndef MARKCTL_MONITOR_PENDING_EXEC_H
#define MARKCTL_MONITOR_PENDING_EXEC_H

#include "monitor/monitor.h"

struct pending_exec *pending_exec_new(struct monitor *monitor);

/* Takes RUN_EXEC, RUN_EXEC_FAILED and RUN_SPAWNED. */
void pending_exec_hear(struct pending_exec *pending,
		       const struct run_message *message);

/* The module has seen the process that knows itself as @inner run @path. */
void pending_exec_notice(struct pending_exec *pending, uint32_t inner,
			 const char *path);

/* The process that we know as @pid is followed for as long as it runs @file. */
void pending_exec_admit(struct pending_exec *pending, uint32_t pid,
			struct mark_file_id file);

/* The process that we know as @pid has said @hello, and waits for the answer. */
void pending_exec_greet(struct pending_exec *pending, uint32_t pid,
			const struct run_message *hello);

/* Looks through our descendants for programs that nothing has announced. */
void pending_exec_sweep(struct pending_exec *pending);

/* Gives the run a note for each that never came. */
void pending_exec_finish(struct pending_exec *pending);

#endif /* MARKCTL_MONITOR_PENDING_EXEC_H */
