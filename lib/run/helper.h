/* SPDX-License-Identifier: MIT */
/* The thread that seals at a time, on an order, or as real-time threads come. */
#ifndef MARK_RUN_HELPER_H
#define MARK_RUN_HELPER_H

/* Starts it if the plan needs it. A fork's child starts its own. */
void helper_start(void);

/* Ends it, so that it does not keep a process alive whose threads have ended. */
void helper_stop(void);

#endif /* MARK_RUN_HELPER_H */
