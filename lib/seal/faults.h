/* SPDX-License-Identifier: MIT */
/* Page faults after the seal. */
#ifndef MARK_SEAL_FAULTS_H
#define MARK_SEAL_FAULTS_H

#include <mark/config.h>

/* All that the process has taken. This needs no module. */
uint64_t mark_faults_taken(void);

/*
 * Has the module record as late the faults of all threads, or of those that are
 * real-time; under abort, the first ends the program. Fails as mark_watch() does.
 */
int mark_faults_forbid(enum mark_late policy, bool realtime_only);

#endif /* MARK_SEAL_FAULTS_H */
