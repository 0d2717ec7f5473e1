/* SPDX-License-Identifier: MIT */
/* Without the module: sees the system calls and the waits of real-time code. */
#ifndef MARKCTL_MONITOR_TRACER_H
#define MARKCTL_MONITOR_TRACER_H

#include "monitor/monitor.h"

/* Whether the thread that has slot @index needs tracing, and is not traced yet. */
bool tracer_is_due(const struct member *member, uint32_t index);

/* Starts to trace that thread, which we know as @tid, or says why not. */
void tracer_attach(struct member *member, uint32_t index, uint32_t tid);

/*
 * Lets @tid go on from the stop that waitid() has shown as @status, and has left
 * in place: should markctl die, the thread then loses no signal. Returns the
 * signal that has stopped its process, or 0.
 */
int tracer_resume(struct monitor *monitor, uint32_t tid, int status);

/* @tid has ended, and may have been traced. */
void tracer_forget(struct monitor *monitor, uint32_t tid);

/*
 * In a copy of markctl that was made @age_ns ago. A call that has yet to return may
 * prove to be its loop's wait, so it is left out. For `markctl show PID` a long one
 * is taken for a wait, so that a thread which hangs is seen.
 */
void tracer_settle_copy(struct monitor *monitor, uint64_t age_ns);

#endif /* MARKCTL_MONITOR_TRACER_H */
