/* SPDX-License-Identifier: MIT */
/* Follows the command and all its descendants, while they run. */
#ifndef MARKCTL_MONITOR_PROCESSES_H
#define MARKCTL_MONITOR_PROCESSES_H

#include "monitor/monitor.h"

/* Makes the board, or quits with the cause. Notes go into @run. */
struct monitor *monitor_new(struct run *run, const struct run_options *options);

/* Begins to listen: @pid has been started, and is to run @path. */
void monitor_begin(struct monitor *monitor, int pid, const char *path);

/* Waits for a while, and does what is due. Returns whether @fd can be read. */
bool monitor_tend(struct monitor *monitor, int fd, uint64_t until_ns);

/*
 * Takes in ended processes and requests. Call it before reaping, as /proc still has
 * the counts of a zombie.
 */
void monitor_catch_up(struct monitor *monitor);

/* Notes that the command has been told to end, which may begin its shutdown. */
void monitor_signal(struct monitor *monitor);

/* Ends every check, and fills in and judges the run. */
void monitor_finish(struct monitor *monitor);

/* Fixes the moment that a child, which is made next, will judge. */
void monitor_prepare_copy(struct monitor *monitor);

/*
 * Does monitor_finish() in a snapshot, with no effect on the real run. If @asked,
 * the verdict is on the run so far. If not, its file may outlive the run, so the
 * verdict is never clean.
 */
void monitor_finish_copy(struct monitor *monitor, bool asked);

#endif /* MARKCTL_MONITOR_PROCESSES_H */
