// SPDX-License-Identifier: MIT
/*
 * C++'s new and delete, in C so that no C program has to load a C++ runtime.
 *
 * The runtime's array, sized and nothrow forms all call these four, as the
 * standard demands. Leaving those to it keeps a program right that replaces
 * some of the four itself.
 */

#include <dlfcn.h>
#include <stdlib.h>

#include "core/error.h"
#include "malloc/route.h"

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"

typedef void (*handler_fn)(void);

void *cxx_new(size_t bytes) __asm__("_Znwm");
void *cxx_new_aligned(size_t bytes,
		      size_t align) __asm__("_ZnwmSt11align_val_t");
void cxx_delete(void *block) __asm__("_ZdlPv");
void cxx_delete_aligned(void *block,
			size_t align) __asm__("_ZdlPvSt11align_val_t");

handler_fn get_new_handler(void) __asm__(GET_NEW_HANDLER) __attribute__((weak));
void throw_bad_alloc(void) __asm__(THROW_BAD_ALLOC) __attribute__((weak));

/* The first definitions in the global scope; NULL while those are ours. */
static struct {
	void *(*malloc)(size_t bytes);
	void *(*aligned_alloc)(size_t align, size_t bytes);
	void (*free)(void *block);
} wrapper;

void new_follow_wrapper(void)
{
	if (dlsym(RTLD_DEFAULT, "malloc") == malloc)
		return;
	wrapper.free = dlsym(RTLD_DEFAULT, "free");
	wrapper.aligned_alloc = dlsym(RTLD_DEFAULT, "aligned_alloc");
	wrapper.malloc = dlsym(RTLD_DEFAULT, "malloc");
}

/* Serves the constructor of an exception. The refusal has been counted. */
static MARK_COLD void *allocate_for_exception(size_t bytes, size_t align)
{
	void *block;

	if (!runtime_building_exception())
		return NULL;
	mark_bypass_begin();
	block = route_alloc(bytes, align);
	mark_bypass_end();
	return block;
}

/* Returns if the program's new-handler may have made room. */
static MARK_COLD void handle_failure(const void *caller)
{
	handler_fn (*get)(void) = get_new_handler;
	handler_fn handler;

	if (!get)
		get = runtime_find(caller, GET_NEW_HANDLER);
	handler = get ? get() : NULL;
	if (!handler)
		handler = throw_bad_alloc;
	if (!handler)
		handler = runtime_find(caller, THROW_BAD_ALLOC);
	if (!handler)
		mark_die("new failed, and no C++ runtime is there to throw");
	handler();
}

MARK_INLINE void *allocate(size_t bytes, size_t align)
{
	if (!wrapper.malloc)
		return (align > MARK_ALIGN ? heap_fast_alloc_aligned(bytes, align) : NULL) ?:
			       route_alloc(bytes, align);
	return align <= MARK_ALIGN ? wrapper.malloc(bytes) :
				     wrapper.aligned_alloc(align, bytes);
}

MARK_INLINE void release(void *block)
{
	if (mark_unlikely(wrapper.free))
		wrapper.free(block);
	else
		route_free_fast(block);
}

static __attribute__((noinline)) void *new_slow(size_t bytes, size_t align,
						const void *caller)
{
	void *block;

	while (!(block = allocate(bytes, align) ?:
				 allocate_for_exception(bytes, align)))
		handle_failure(caller);
	return block;
}

void *cxx_new(size_t bytes)
{
	void *block = mark_likely(!wrapper.malloc) ? heap_fast_alloc(bytes) :
						     NULL;

	if (mark_likely(block))
		return block;
	return new_slow(bytes, MARK_ALIGN, __builtin_return_address(0));
}

void *cxx_new_aligned(size_t bytes, size_t align)
{
	return new_slow(bytes, align, __builtin_return_address(0));
}

void cxx_delete(void *block)
{
	release(block);
}

void cxx_delete_aligned(void *block, size_t align)
{
	release(block);
}
