/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps of an event's path that come from the thread: who, and where. */
#ifndef MARKPOOL_PROFILE_RECORD_H
#define MARKPOOL_PROFILE_RECORD_H

#include "profile.h"

u64 *markpool_record_frames(void);
u32 markpool_record_thread(struct markpool_tree *tree,
			   struct task_struct *thread);
unsigned int markpool_record_unwind(struct markpool_codemap *map, u64 *frames,
				    unsigned int max);
u32 markpool_record_stack(struct markpool_tree *tree, u32 node,
			  struct markpool_codemap *map, unsigned int max,
			  bool in_kernel);
int markpool_record_init(void);
void markpool_record_exit(void);

#endif /* MARKPOOL_PROFILE_RECORD_H */
