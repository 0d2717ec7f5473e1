/* SPDX-License-Identifier: MIT */
/*
 * Lets a function of ours act when a C++ exception passes it. A cleanup built with
 * -fexceptions would make libmark need libgcc_s; a personality routine that does
 * the work itself needs nothing.
 */
#ifndef MARK_CORE_PERSONALITY_H
#define MARK_CORE_PERSONALITY_H

#include <unwind.h>

#define MARK_PERSONALITY(name)                                        \
	_Unwind_Reason_Code name(int version, _Unwind_Action actions, \
				 _Unwind_Exception_Class language,    \
				 struct _Unwind_Exception *header,    \
				 struct _Unwind_Context *frame)

#define MARK_DEFINE_PERSONALITY(name)                                       \
	__attribute__((used, visibility("hidden"))) MARK_PERSONALITY(name); \
	MARK_PERSONALITY(name)

/* For a function that uses one. It must not be split into hot and cold parts. */
#define MARK_OWN_FRAME __attribute__((noinline))

/*
 * Applies to the whole function. After a call, it also prevents a tail call. The
 * encoding is DW_EH_PE_pcrel | DW_EH_PE_sdata4.
 */
#define MARK_USE_PERSONALITY(name) \
	__asm__ __volatile__(".cfi_personality 0x1b, " #name : : : "memory")

#endif /* MARK_CORE_PERSONALITY_H */
