/* SPDX-License-Identifier: MIT */
/* A raise that has C++ frames to leave, and C++ exceptions that end a task. */
#ifndef MARK_CORE_THROW_H
#define MARK_CORE_THROW_H

#include <mark/cxx_runtime.h>

/* <mark/throw.hpp> calls these, under the loader's lock. */
void mark_cxx_attach(struct mark_cxx_runtime *runtime);
void mark_cxx_detach(struct mark_cxx_runtime *runtime);

/* Throws mark::error. Returns if a jump to the try would skip no cleanup. */
void mark_throw(const struct mark_occurrence *occurrence);

/* For a personality routine: whether throw.c is steering this exception. */
static inline bool mark_is_raise(const struct _Unwind_Exception *header)
{
	return header->private_1;
}

/* A std::exception_ptr or NULL, and the runtime that can release it. */
struct mark_thrown {
	void *exception;
	const struct mark_cxx_runtime *runtime;
};

/* Lets go of the exception, if there is one, and with @rethrow throws it. */
static inline void mark_thrown_release(struct mark_thrown *thrown, bool rethrow)
{
	if (thrown->exception)
		thrown->runtime->release(&thrown->exception, rethrow);
}

/* Calls @fn. Returns true if it threw, and then @occurrence describes what. */
bool mark_capture(void (*fn)(void *arg), void *arg, struct mark_thrown *thrown,
		  struct mark_occurrence *occurrence);

#endif /* MARK_CORE_THROW_H */
