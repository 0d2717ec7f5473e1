/* SPDX-License-Identifier: MIT */
/* Keeps the slots of this process's threads in step with what they do. */
#ifndef MARK_RUN_THREADS_H
#define MARK_RUN_THREADS_H

#include <sys/types.h>

#include "core/threads_id.h"
#include "run/processes.h"

/* The slow path of threads_know_self(), for a new thread or a new process. */
bool threads_meet_self(void);

/* Whether the calling thread has a slot, which it is given if it can be. */
static inline bool threads_know_self(void)
{
	return mark_likely(self.local.slot && processes_same()) ||
	       threads_meet_self();
}

/*
 * The calling thread's slot. It is 0 if the caller has none of its own, as in a
 * child of vfork(), which sees its parent's thread-local storage.
 */
uint32_t threads_own_slot(void);

/* The slot of a thread of this process, or 0. A @tid of 0 is the caller. */
uint32_t threads_find_id(pid_t tid);
uint32_t threads_find_handle(pthread_t handle);

/* What a thread or a process that the caller makes now would start with. */
struct run_heritage threads_heritage(void);

/* Claims a slot for a thread that is about to be made. Returns it, or 0. */
uint32_t threads_expect(const struct run_heritage *heritage);

/* The creator is done with @slot. @handle is NULL if no thread was made. */
void threads_created(uint32_t slot, const pthread_t *handle);

/* Finds a thread that is checked by now, and returns when its grace began; or 0. */
uint64_t threads_realtime_since(void);

/* The calling thread, whose id is @tid, takes up @slot. */
void threads_adopt(uint32_t slot, pid_t tid);

/* The same for a new thread, whose check may begin at once. */
void threads_begin(uint32_t slot);

/* Waits until the thread that has @slot is traced, if it needs to be. */
void threads_await_tracer(uint32_t slot);

/* Checks the threads that the program's own seal holds, unless options choose. */
void threads_follow_seal(bool realtime_only);

void threads_rename(uint32_t slot, const char *name);

/*
 * A thread has been given the scheduling in @sched, or else that was asked for
 * and refused.
 */
void threads_reschedule(uint32_t slot, uint32_t sched, bool granted);

/* Notes that the calling thread has come to its end, and so is stuck in no wait. */
void threads_finish(void);

/* The calling thread's work is done: what follows is its teardown. */
void threads_tear_down(void *unused);

/* The same, and then it gives up its slot. */
void threads_end(void *unused);

/* Asks the kernel whether the thread's name or policy has changed unseen. */
void threads_audit_self(void);

/*
 * How many of the calling thread's page faults have not been recorded as events.
 * Without the module, that is nearly all of them. It makes a system call.
 */
uint32_t threads_silent_faults(void);

/* Forgets the parent's threads, in a new child. */
void threads_forget(void);

#endif /* MARK_RUN_THREADS_H */
