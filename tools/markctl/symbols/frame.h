/* SPDX-License-Identifier: MIT */
/* What to call a frame, and which part of a stack to show. */
#ifndef MARKCTL_SYMBOLS_FRAME_H
#define MARKCTL_SYMBOLS_FRAME_H

#include "symbols/owner.h"

/* The name that stands for frames that could not be followed. */
#define FRAME_CUT "[cut short]"

/* Each function that returns a char * returns one to free. */

/* The name of its function, or else where that starts: "libfoo.so+0x1200". */
char *frame_function(const struct frame *frame);

/* "std::vector<...>::push_back" */
char *brief_name(const char *name);

/* The brief_name() of its function, or else its address: "libfoo.so+0x1234". */
char *frame_brief(const struct frame *frame);

/* "loop.c:42", else "libfoo.so+0x1234"; NULL if frame_brief() says it all. */
char *frame_position(const struct frame *frame);

/* The part of @stack that is one call deeper than @part, or TREE_ROOT. */
uint32_t stack_callee(const struct run *run, uint32_t part, uint32_t stack);

/* @stack, less the inner workings of the allocator that saw @event. */
uint32_t stack_of_interest(const struct run *run, uint32_t stack,
			   enum event event);

/* Whether @stack could not be followed to its start. */
bool stack_is_cut(const struct run *run, uint32_t stack);

/* Whether two stacks have the same lines. A compiler may copy a call. */
bool stack_same_lines(const struct run *run, uint32_t a, uint32_t b);

/* Whether stack_own_part() of two stacks ends at the same line. */
bool stack_same_place(const struct run *run, uint32_t a, uint32_t b);

#endif /* MARKCTL_SYMBOLS_FRAME_H */
