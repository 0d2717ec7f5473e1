/* SPDX-License-Identifier: MIT */
/*
 * What libmark borrows from a C++ program, so that it links no C++ runtime and
 * no unwinder itself. <mark/throw.hpp> fills it in; programs never name it.
 */
#ifndef MARK_CXX_RUNTIME_H
#define MARK_CXX_RUNTIME_H

#include <mark/exception.h>
#include <unwind.h>

MARK_BEGIN_DECLS

/**
 * struct mark_flight - The part of a mark::error that libmark reads and writes
 * @occurrence: What was raised.
 * @outer: The error whose unwinding was under way when this one was thrown.
 * @header: The unwinder's handle.
 * @reached: The stack pointer of the frame that it has been unwound to.
 */
struct mark_flight {
	struct mark_occurrence occurrence;
	struct mark_flight *outer;
	struct _Unwind_Exception *header;
	uintptr_t reached;
};

/**
 * struct mark_cxx_runtime - The C++ runtime of one program or library
 * @next: The one that was attached after it.
 * @users: Its source files that have attached it.
 * @throw_error: Throws a mark::error.
 * @flight_of: Finds the flight in a thrown mark::error.
 * @discard: Catches and destroys an exception that is being unwound.
 * @capture: Calls a function. If it throws, returns true with the message in
 *	the occurrence, and any type but mark::error kept in the word.
 * @release: Lets go of what @capture kept, and may throw it.
 * @raise: _Unwind_RaiseException().
 * @force: _Unwind_ForcedUnwind().
 * @walk: _Unwind_Backtrace().
 * @stack_pointer: _Unwind_GetCFA().
 * @instruction: _Unwind_GetIPInfo().
 * @cleanups: _Unwind_GetLanguageSpecificData().
 */
struct mark_cxx_runtime {
	struct mark_cxx_runtime *next;
	size_t users;
	void (*throw_error)(const struct mark_occurrence *occurrence);
	struct mark_flight *(*flight_of)(void *thrown);
	void (*discard)(struct _Unwind_Exception *header);
	bool (*capture)(void (*fn)(void *arg), void *arg, void **kept,
			struct mark_occurrence *occurrence);
	void (*release)(void **kept, bool rethrow);
	__typeof__(_Unwind_RaiseException) *raise;
	__typeof__(_Unwind_ForcedUnwind) *force;
	__typeof__(_Unwind_Backtrace) *walk;
	__typeof__(_Unwind_GetCFA) *stack_pointer;
	__typeof__(_Unwind_GetIPInfo) *instruction;
	__typeof__(_Unwind_GetLanguageSpecificData) *cleanups;
};

MARK_END_DECLS

#endif /* MARK_CXX_RUNTIME_H */
