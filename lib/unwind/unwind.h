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
 * Brings the object list and the tables up to date with the loader, and the
 * module's copy too if it has one. Takes the loader's lock and maps memory, so
 * call it before pinning. From the first call on, libmark-profile calls it at
 * each dlopen and dlclose. Needs no module. Returns 0 or a negative errno.
 */
int mark_objects_refresh(void);

/* Whether mark_objects_refresh() has been called. */
bool mark_objects_tracked(void);

/*
 * Keeps a copy of the object list, as struct markpool_object records, in the
 * @size zeroed bytes at @buffer: those known now, and each later one that
 * fits. NULL ends that, as does fork for the child. Takes no lock, so call it
 * while no other thread can load an object, or call a refresh after it.
 */
void mark_objects_mirror(char *buffer, size_t size);

/*
 * Gives the module the objects known now, and has each refresh do so from now
 * on. A forked child starts with none there. Returns 0 or a negative errno.
 */
int mark_objects_upload(void);

/*
 * Writes the calling thread's stack to @frames, innermost first, ready for
 * markpool_tree_stack(). It starts at the frame that the return address @from
 * points into, or at the caller if @from is NULL or is not on the stack. A
 * stack that is cut, or deeper than @max, ends with MARKPOOL_KIND_CUT.
 *
 * Needs a refresh first. Takes no lock, keeps errno, survives a smashed stack,
 * and is safe in a signal handler. Returns the depth, from 1 to @max.
 */
unsigned int mark_backtrace(__u64 *frames, unsigned int max, const void *from);

/* mark_device_call(), naming the cure when the profiles' limit is the cause. */
int mark_profile_call(unsigned long command, void *argument, const char *what);

/*
 * MARKPOOL_IOC_WATCH, after mark_objects_upload() if this is the process's
 * first. Later calls are safe in a signal handler. Fails as mark_device_call().
 */
int mark_watch(int tid, enum markpool_phase phase, unsigned int flags);

#endif /* MARK_UNWIND_UNWIND_H */
