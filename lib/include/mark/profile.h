/* SPDX-License-Identifier: MIT */
/*
 * The sampling profiler, by hand. Link with -lmark-profile, which by itself
 * profiles the run from before its constructors to its exit.
 */
#ifndef MARK_PROFILE_H
#define MARK_PROFILE_H

#include <mark/base.h>

MARK_BEGIN_DECLS

/**
 * mark_profile_start() - Sample every thread's call stack
 * @hz: Samples a second of CPU time, up to 10,000. With 0, the last rate used,
 *	which at first is MARK_PROFILE_HZ or else 1,000.
 *
 * Threads that start later are sampled too, and a forked child is, into a
 * profile of its own. The samples join those already taken.
 *
 * Context: Any thread. Not a signal handler.
 * Return: 0; -EBUSY if sampling is on; -EINVAL if @hz is too high; -ENODEV
 * without the module; -ENOSPC if the user's profiles are at their limit.
 * mark_last_error() says more.
 */
int mark_profile_start(unsigned int hz);

/**
 * mark_profile_stop() - Stop sampling, and keep the samples
 *
 * Context: Any thread. Not a signal handler.
 * Return: 0, or -ENOENT if sampling is off.
 */
int mark_profile_stop(void);

/**
 * mark_profile_save() - Write the profile so far to a file
 * @path: The file, for ``markctl show``. It is replaced whole or not at all.
 *
 * Exit does this by itself, to the file that MARK_PROFILE names. Sampling may
 * be on or off, and is left so.
 *
 * Context: Any thread. Not a signal handler.
 * Return: 0; -ENOENT if there is no profile; or the error of the file system.
 */
int mark_profile_save(const char *path);

MARK_END_DECLS

#endif /* MARK_PROFILE_H */
