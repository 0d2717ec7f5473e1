/* SPDX-License-Identifier: MIT */
/* The memory under a thread's secondary stack and its alloca pool. */
#ifndef MARK_TASK_SCRATCH_H
#define MARK_TASK_SCRATCH_H

#include <mark/alloca.h>
#include <mark/secondary.h>

/* The size of the secondary stack that goes with a stack of @stack_size. */
size_t mark_ss_default_size(size_t stack_size);

/* The size that @scratch, one of this thread's two, has or will have. */
size_t mark_scratch_size(const struct mark_scratch *scratch);

/* Takes @bytes after *@used, past the peak if need be. NULL if it is full. */
void *mark_scratch_extend(struct mark_scratch *scratch, size_t *used,
			  size_t bytes);

/* Raises for the @bytes that did not fit. The message ends with @hint. */
MARK_COLD MARK_NORETURN void
mark_scratch_refuse(const struct mark_scratch *scratch, size_t used,
		    size_t bytes, const char *hint, const char *file, int line);

/* For mark_seal(): maps the start of this thread's two, for it to pin. */
void mark_scratch_prepare(void);

#endif /* MARK_TASK_SCRATCH_H */
