/* SPDX-License-Identifier: MIT */
/* Makes each call of a function of --within a scope. */
#ifndef MARK_RUN_WITHIN_H
#define MARK_RUN_WITHIN_H

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>

/* markctl has found @count such functions in the object that has @index here. */
void within_expect(uint32_t index, uint32_t count);

/* Diverts those that are loaded and are not diverted yet. Needs the loader's lock. */
void within_divert(void);

/* Whether an unwinder that reads @address is following a stub, and not a stack. */
bool within_is_link(uintptr_t address);

/* Ends the calls that a longjmp() to @target is about to leave. */
void within_jumping(const struct __jmp_buf_tag *target);

#endif /* MARK_RUN_WITHIN_H */
