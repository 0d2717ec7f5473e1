// SPDX-License-Identifier: MIT
/*
 * Finds the program's C++ runtime, and follows the exceptions that it allocates.
 *
 * A seal refuses an exception's own storage, but the runtime has a reserve for
 * that. The constructor, which copies the message, has none, and would throw
 * std::bad_alloc in its place. So new has to know when it is called from one.
 */
#include "malloc/route.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#include "core/constructor.h"
#include "core/error.h"
#include "seal/late.h"

#define ALLOCATE "__cxa_allocate_exception"
#define FREE "__cxa_free_exception"

/* What libstdc++ and libc++abi put before an exception, on a 64-bit target. */
#define HEADER_BYTES 128

void *cxx_allocate_exception(size_t bytes) __asm__(ALLOCATE);
void cxx_free_exception(void *thrown) __asm__(FREE);
void cxx_throw(void) __asm__("__cxa_throw") __attribute__((weak));

/* Those of the shared runtime that the program started with, or NULL. */
static void *(*next_allocate)(size_t bytes);
static void (*next_free)(void *thrown);

/*
 * The header of the exception that this thread last allocated under a seal. It
 * holds its own address until the throw writes the language there.
 */
static MARK_TLS struct _Unwind_Exception *unthrown;

void *runtime_find(const void *caller, const char *name)
{
	void *object = NULL, *symbol = NULL;
	Dl_info info;

	mark_bypass_begin();
	if (dladdr(caller, &info))
		object = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (object) {
		symbol = dlsym(object, name);
		dlclose(object);
	}
	mark_bypass_end();
	return symbol;
}

/*
 * With -static-libstdc++ the linker takes our functions in place of the runtime's,
 * and plug-ins may bring several runtimes. Any of them can free such a block.
 */
static void *allocate_alone(size_t bytes)
{
	char *block = malloc(HEADER_BYTES + bytes);

	if (!block) {
		mark_bypass_begin();
		block = malloc(HEADER_BYTES + bytes);
		mark_bypass_end();
	}
	if (!block)
		mark_die("there is no memory for a C++ exception");
	memset(block, 0, HEADER_BYTES);
	return block + HEADER_BYTES;
}

static __attribute__((constructor)) void bind_linked_runtime(void)
{
	MARK_OWN_WORK;

	if (!cxx_throw)
		return;
	mark_bypass_begin();
	next_free = dlsym(RTLD_NEXT, FREE);
	next_allocate = dlsym(RTLD_NEXT, ALLOCATE);
	mark_bypass_end();
}

static bool may_be_refused(void)
{
	return mark_late.policy || mark_no_alloc_depth;
}

bool runtime_building_exception(void)
{
	return unthrown && may_be_refused() &&
	       unthrown->exception_class == (uintptr_t)unthrown;
}

/*
 * The loader allocates the thread-local state of a runtime that came with a
 * plug-in at a thread's first throw, and ends the program if that is refused.
 */
static MARK_COLD void prepare_thread(const void *caller)
{
	void *(*get_state)(void) = runtime_find(caller, "__cxa_get_globals");

	mark_bypass_begin();
	if (get_state)
		get_state();
	mark_bypass_end();
}

void *cxx_allocate_exception(size_t bytes)
{
	struct _Unwind_Exception *thrown;

	if (!cxx_throw && may_be_refused())
		prepare_thread(__builtin_return_address(0));
	thrown = next_allocate ? next_allocate(bytes) : allocate_alone(bytes);
	/* A constructor may throw and catch one of its own. */
	if (may_be_refused() && !runtime_building_exception()) {
		unthrown = thrown - 1;
		unthrown->exception_class = (uintptr_t)unthrown;
	}
	return thrown;
}

void cxx_free_exception(void *thrown)
{
	if (unthrown == (struct _Unwind_Exception *)thrown - 1)
		unthrown = NULL;
	if (next_free)
		next_free(thrown);
	else
		free((char *)thrown - HEADER_BYTES);
}
