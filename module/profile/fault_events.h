/* SPDX-License-Identifier: GPL-2.0-only */
/* The perf events for page faults on each CPU, which watches and monitors share. */
#ifndef MARKPOOL_PROFILE_FAULT_EVENTS_H
#define MARKPOOL_PROFILE_FAULT_EVENTS_H

struct markpool_watcher;

int markpool_fault_events_join(struct markpool_watcher *watcher);
void markpool_fault_events_leave(struct markpool_watcher *watcher);
int markpool_fault_events_get(void);
void markpool_fault_events_put(void);
int markpool_fault_events_init(void);
void markpool_fault_events_exit(void);

#endif /* MARKPOOL_PROFILE_FAULT_EVENTS_H */
