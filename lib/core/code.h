/* SPDX-License-Identifier: MIT */
/* Which code a stack overflow may abandon, and which may be holding a lock. */
#ifndef MARK_CORE_CODE_H
#define MARK_CORE_CODE_H

#include <mark/base.h>

/*
 * Marks a function of libmark's that is safe to abandon at any instruction. It is
 * marked hot, because gcc otherwise optimises a noreturn function for size.
 */
#define MARK_ABANDONABLE \
	__attribute__((section("mark_abandonable"), hot, aligned(64)))

/* Finds libc and libmark. Call it once, outside any signal handler. */
void mark_code_survey(void);

/* Whether @pc is in the program's own code, or in MARK_ABANDONABLE code. */
bool mark_code_abandonable(uintptr_t pc);

#endif /* MARK_CORE_CODE_H */
