/* SPDX-License-Identifier: MIT */
/*
 * The process's call stacks: its loaded objects with their unwind tables, a
 * backtrace that uses them, and the module's watch on faults and blocking.
 * Nothing here calls malloc.
 */
#ifndef MARK_UNWIND_UNWIND_H
#define MARK_UNWIND_UNWIND_H

#include <linux/markpool_profile.h>
#include <mark/base.h>

/*
 * Set it before the process may come under a seccomp filter. From then on a
 * refresh makes only the system calls that the loader does, so it leaves a
 * relative path as it is, reads no .debug_frame and tells the module nothing; and
 * a backtrace makes none, so it is cut where it leaves the bounds of
 * mark_backtrace_bounds().
 */
extern _Atomic bool mark_sandboxed;

/*
 * Brings the object list and the tables up to date with the loader, and the
 * module's copy too if it has one. Takes the loader's lock and maps memory, so
 * call it before pinning. From the first call on, libmark-profile calls it at
 * each dlopen and dlclose. Needs no module. Returns 0 or a negative errno.
 */
int mark_objects_refresh(void);

/* Whether mark_objects_refresh() has been called. */
bool mark_objects_tracked(void);

/*
 * Has @added called for each object, in the order of their indices: now for
 * those that are known, and then by the refresh that adds each later one, before
 * any stack can name it. Each call is under the loader's lock, and @record lasts
 * for good. NULL ends the calls; fork does not.
 */
void mark_objects_listen(void (*added)(uint32_t index,
				       const struct markpool_object *record));

/*
 * Gives the module the objects known now, and has each refresh do so from now
 * on. A forked child starts with none there. Returns 0 or a negative errno.
 */
int mark_objects_upload(void);

/*
 * Writes the calling thread's stack to @frames, innermost first, ready for
 * markpool_tree_stack(). It starts at the frame that the return address @from
 * points into, or at the caller if @from is NULL or is not on the stack. A
 * stack that cannot be followed to its end ends with MARKPOOL_KIND_CUT. One that
 * is deeper than @max is followed for some thousands of frames, and keeps its
 * innermost and outermost, with a MARKPOOL_KIND_CUT between them.
 *
 * Needs a refresh first. Takes no lock, keeps errno, survives a smashed stack,
 * and is safe in a signal handler. Returns the depth, from 1 to @max.
 */
unsigned int mark_backtrace(__u64 *frames, unsigned int max, const void *from);

/*
 * Says where the calling thread's stack is. While its stack pointer is inside,
 * mark_backtrace() reads from there up to @high without asking the kernel.
 */
void mark_backtrace_bounds(const void *low, const void *high);

/* mark_device_call(), naming the cure when the profiles' limit is the cause. */
int mark_profile_call(unsigned long command, void *argument, const char *what);

/*
 * MARKPOOL_IOC_WATCH with MARKPOOL_WATCH_FAULTS_ONLY, after mark_objects_upload()
 * if this is the process's first. Later calls are safe in a signal handler. Fails
 * as mark_device_call().
 */
int mark_watch(int tid, enum markpool_phase phase, unsigned int flags);

#endif /* MARK_UNWIND_UNWIND_H */
