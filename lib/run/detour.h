/* SPDX-License-Identifier: MIT */
/* The assembly through which a function of --within is entered and left. */
#ifndef MARK_RUN_DETOUR_H
#define MARK_RUN_DETOUR_H

/* Each pair of a function and a place that calls it takes one stub. */
#define DETOUR_STUBS 2048
#define DETOUR_STUB_BYTES 8

/* From a stub to the word that says where its caller's address is kept. */
#define DETOUR_LINK ((DETOUR_STUBS + 1) * DETOUR_STUB_BYTES)

/* Where struct self has local.bypass. */
#define DETOUR_BYPASS 28

/* The parts of the XSAVE state that hold vector and mask registers. */
#define DETOUR_XSAVE_PARTS 0xe6

#ifndef __ASSEMBLER__
#include <dlfcn.h>
#include <stdint.h>
#include <unwind.h>

#pragma GCC visibility push(hidden)

/* What a function returns to, in place of its caller. The links follow them. */
extern const char detour_stubs[][DETOUR_STUB_BYTES];

/* Where each stub goes on to. An entry never changes once it is set. */
extern _Atomic uintptr_t detour_callers[DETOUR_STUBS];

/* The room that XSAVE needs, or 0 to use FXSAVE. */
extern uint64_t detour_xsave_bytes;

/* A thunk calls this first. It keeps every register but the flags. */
void detour_enter(void);

/*
 * The assembly calls these two with the bypass on. @stack has the address that
 * it will return to: in a thunk, and then the function's own follows; or a stub's.
 */
void within_entered(uintptr_t *stack);
void within_returned(uintptr_t *stack);

/* Returns the next definition of dlsym(), which the program is about to call. */
typeof(dlsym) *within_before_dlsym(void);

/* The stubs' personality routine: it sees a throw leave the function. */
_Unwind_Reason_Code within_unwound(int version, _Unwind_Action actions);

#pragma GCC visibility pop
#endif

#endif /* MARK_RUN_DETOUR_H */
