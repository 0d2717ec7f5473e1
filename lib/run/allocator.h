/* SPDX-License-Identifier: MIT */
/* Finds out whether the program has memory that does not come from the pool. */
#ifndef MARK_RUN_ALLOCATOR_H
#define MARK_RUN_ALLOCATOR_H

/* Refuses a program whose malloc or new is not ours. Call it just before main. */
void allocator_check_replaced(void);

/* Refuses one that can call another allocator by a name of that one's own. */
void allocator_check_private(void);

#endif /* MARK_RUN_ALLOCATOR_H */
