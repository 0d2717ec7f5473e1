/* SPDX-License-Identifier: MIT */
/* Which threads are checked, under --thread and --seal realtime. */
#ifndef MARK_RUN_SELECTION_H
#define MARK_RUN_SELECTION_H

#include <linux/markpool_profile.h>
#include <mark/base.h>
#include <sys/types.h>

/* The refusal where a review finds a change that nothing announced. */
#define SELECTION_MISSED \
	"--thread missed a thread that was renamed other than through libc"

/* Whether threads are being selected by their names alone. */
bool selection_by_name(void);

/* The calling thread's phase, once the process is watched. Takes no lock. */
enum markpool_phase selection_phase(void);

/* The caller of each of these holds mark_sealed.lock. */

/* Looks at @tid's name and policy. Returns whether its phase changed. */
bool selection_review(pid_t tid);

/* The same for every thread. Returns whether the phase of any changed. */
bool selection_review_all(void);

/* For a thread that is ending: its page faults are no longer blamed. */
void selection_drop(pid_t tid);

/* Leaves out the calling thread, which is ours. */
void selection_exempt_self(void);

/* In the child of a fork. */
void selection_forget(void);

#endif /* MARK_RUN_SELECTION_H */
