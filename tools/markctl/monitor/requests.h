/* SPDX-License-Identifier: MIT */
/* Answers what the processes of a run ask of markctl. */
#ifndef MARKCTL_MONITOR_REQUESTS_H
#define MARKCTL_MONITOR_REQUESTS_H

#include "monitor/monitor.h"

/* Does what @message asks, and turns it into the answer. */
void requests_answer(struct monitor *monitor, struct run_message *message);

#endif /* MARKCTL_MONITOR_REQUESTS_H */
