/* SPDX-License-Identifier: MIT */
/* fork() in a process that has pinned memory. */
#ifndef MARK_SEAL_FORKING_H
#define MARK_SEAL_FORKING_H

/*
 * Call this before the process is pinned, by itself or by another. It warns if it
 * cannot protect a fork.
 */
void mark_forking_expect_pins(void);

#endif /* MARK_SEAL_FORKING_H */
