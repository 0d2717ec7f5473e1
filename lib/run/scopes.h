/* SPDX-License-Identifier: MIT */
/* A thread's way into and out of scopes, which is what <mark/rt.h> calls. */
#ifndef MARK_RUN_SCOPES_H
#define MARK_RUN_SCOPES_H

#include "run/sensor.h"

/* <mark/rt.h> declares these as weak, which their definitions must not be. */
void mark_rt_enter(void (*site)(void *arg));
void mark_rt_leave(void);
long mark_rt_findings(void);

/* How many MARK_RT_SCOPE blocks the thread is in, for a raise to end them. */
unsigned int mark_rt_depth(void);

/*
 * The calling thread enters and leaves a scope, of whichever kind. @site is an
 * address in the scope's code. Without the module, these two count its page faults,
 * and give them the stack that starts at the return address @from, or with NULL none.
 */
void scopes_enter(uintptr_t site, const void *from);
void scopes_leave(const void *from);

/* The caller at @from enters a MARK_ALLOW_SCOPE, or with -1 leaves one. */
void scopes_allow(int step, const void *from);

/* How many blocks of each kind a thread is in. */
struct scopes_depth {
	uint32_t checked;
	uint32_t allowed;
};

static inline struct scopes_depth scopes_depth(void)
{
	if (!self.blocks)
		return (struct scopes_depth){ 0 };
	return (struct scopes_depth){ self.scope->depth,
				      self.scope->allow_depth };
}

/* Leaves or enters blocks until the depths are @to, after a jump or a throw. */
void scopes_restore(struct scopes_depth to, const void *from);

/* For OWN_FAULTS. The first returns what the second needs. */
uint32_t scopes_pause(void);
void scopes_resume(const uint32_t *faults);

/* To the end of the block, page faults are ours and are not charged to a scope. */
#define OWN_FAULTS                                                \
	const uint32_t paused                                     \
		__attribute__((cleanup(scopes_resume), unused)) = \
			scopes_pause()

/* An event in a scope was added at @node: mark_rt_check() may count it @times. */
void scopes_count(const struct markpool_event *event, uint32_t node,
		  size_t times);

/* In a new child, whose thread has a new slot and is in no scope. */
void scopes_forget(void);

#endif /* MARK_RUN_SCOPES_H */
