/* SPDX-License-Identifier: MIT */
/* Puts a thread's state back, at a longjmp(), as it was at the setjmp(). */
#ifndef MARK_RUN_INTERCEPT_JUMPS_H
#define MARK_RUN_INTERCEPT_JUMPS_H

#include <setjmp.h>

/* The calling thread is about to give @target to setjmp(). */
void jumps_mark(struct __jmp_buf_tag *target);

#endif /* MARK_RUN_INTERCEPT_JUMPS_H */
