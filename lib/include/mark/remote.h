/* SPDX-License-Identifier: MIT */
/* Keeping another process in memory, from outside it. */
#ifndef MARK_REMOTE_H
#define MARK_REMOTE_H

#include <mark/seal.h>
#include <sys/types.h>

MARK_BEGIN_DECLS

/**
 * mark_remote_open() - Attach to another process, through the module
 * @pid: The process. The caller needs a debugger's rights over it.
 *
 * Return: A descriptor from ``MARKPOOL_IOC_ATTACH``, which closes on exec; or a
 * negative errno with the cause in mark_last_error(). ``-ENODEV``: there is no
 * module, or ``MARK_BACKEND`` is ``user``. ``-ESRCH``: there is no such process.
 * ``-EACCES``: the caller may not open the device, or may not debug the process.
 */
int mark_remote_open(pid_t pid);

/**
 * mark_remote_pin() - Do for another process's memory what mark_seal() does
 * @pid: The process.
 * @target: What mark_remote_open() returned for it, or -1 to do without the
 *	module.
 * @no_pin: Globs for the mappings to leave out, one on each line; or NULL. Each
 *	is tried on a mapping's path, its last part, or a name such as ``[heap]``.
 * @held: On success, receives what is held. The late counts are 0.
 * @memlock_needed: On success and with ``-EDQUOT``, receives an RLIMIT_MEMLOCK
 *	that admits the pins: 0 without the module.
 *
 * With the module, it pins the process's private mappings and charges the caller.
 * The pins last until @target is closed, or, if the process uses the module itself,
 * until it ends. A further call replaces them. Without the module, it makes the
 * pages resident. If the caller's RLIMIT_MEMLOCK allows, it also locks those of files,
 * until mark_remote_unlock(). @held has MARK_GUARANTEE_LOCKED if it did, and the
 * machine has no swap.
 *
 * The process runs on meanwhile. Its main stack is not grown, and its allocations
 * are not restricted. A shared file that the caller has mapped too is taken to be
 * the caller's own business, and is not listed in @held.
 *
 * Context: Any thread. Calls malloc().
 *
 * Return: 0, or a negative errno with the cause in mark_last_error(). ``-ESRCH``:
 * the process has ended, or runs another program. ``-EDQUOT``: the caller's
 * RLIMIT_MEMLOCK is too low. ``-ENOMEM``: the mappings exceed the memory that the
 * process can have. ``-EACCES`` or ``-EPERM``: the caller may not debug it.
 */
int mark_remote_pin(pid_t pid, int target, const char *no_pin,
		    struct mark_seal_stats *held, uint64_t *memlock_needed);

/**
 * mark_remote_unlock() - Unlock the files that mark_remote_pin() locked
 * @pid: The process, which may have ended.
 *
 * Without the module, the caller keeps those files mapped until this call. With the
 * module, it does nothing.
 *
 * Context: Any thread. Calls free().
 */
void mark_remote_unlock(pid_t pid);

MARK_END_DECLS

#endif /* MARK_REMOTE_H */
