/* SPDX-License-Identifier: MIT */
/* Checks a process that was running already, with the module and no preload. */
#ifndef MARKCTL_MONITOR_ATTACHED_H
#define MARKCTL_MONITOR_ATTACHED_H

#include "monitor/monitor.h"

/*
 * Begins to check @pid, which @pidfd and the module's @target stand for, and takes
 * those over. If it cannot, the run gets a refusal and the monitor has no member.
 */
void attached_begin(struct monitor *monitor, uint32_t pid, int pidfd,
		    int target);

/* Takes in the signals that it has been sent. */
void attached_read_signals(const struct member *member);

/* Follows its libraries, and if @sweep its threads. It may end its check. */
void attached_poll(struct member *member, bool sweep);

/* For member_finish(): its threads' checks end, and its profile is taken. */
void attached_finish(struct member *member);

#endif /* MARKCTL_MONITOR_ATTACHED_H */
