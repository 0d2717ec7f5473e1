// SPDX-License-Identifier: MIT
/* Stands in front of the program's allocator, whichever that is. */
#include "run/intercept/heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <stdlib.h>

#include "malloc/deepbind.h"
#include "pool/default.h"
#include "run/holders.h"
#include "run/policy.h"

/* A wrapper of the program's own may call glibc's allocator by these names. */
typeof(malloc) __libc_malloc;
typeof(calloc) __libc_calloc;
typeof(realloc) __libc_realloc;
typeof(free) __libc_free;
typeof(memalign) __libc_memalign;

/* From C23. */
void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t align, size_t bytes);

#define FUNCTIONS(X)      \
	X(malloc)         \
	X(calloc)         \
	X(realloc)        \
	X(free)           \
	X(memalign)       \
	X(aligned_alloc)  \
	X(posix_memalign) \
	X(valloc)         \
	X(pvalloc)        \
	X(__libc_malloc)  \
	X(__libc_calloc)  \
	X(__libc_realloc) \
	X(__libc_free)    \
	X(__libc_memalign)

#define POINTER(name) typeof(name) *name;
#define LOOK_UP(name) next.name = dlsym(RTLD_NEXT, #name);

/* No thread takes the fast path before some thread has taken the slow one. */
static struct {
	FUNCTIONS(POINTER)
} next;

static inline void look_up(void)
{
	if (mark_likely(next.__libc_memalign))
		return;
	FUNCTIONS(LOOK_UP)
}

const void *heap_next_malloc(void)
{
	look_up();
	return next.malloc;
}

/* A heap call that has left the fast path. */
struct call {
	size_t bytes;
	const void *from;
	bool nested; /* the allocator itself makes it */
	bool admitted;
};

static inline struct call begin(size_t bytes, void *freed, bool allocates,
				const void *from)
{
	struct call call = { bytes, from, self.in_allocator, true };

	look_up();
	if (call.nested)
		return call;
	if (allocates)
		call.admitted =
			policy_admit(bytes, from, mark_default.serves_malloc);
	if (freed && call.admitted)
		policy_freeing(freed, from, mark_default.serves_malloc);
	self.in_allocator = true;
	return call;
}

static inline void *end(const struct call *call, void *block)
{
	self.in_allocator = call->nested;
	if (sensor.plan.holders && block && !call->nested)
		holders_add(block, call->bytes, call->from);
	return block;
}

/* On overflow, a size that no allocator has. */
static size_t product(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

#define UNWRAP(...) __VA_ARGS__

/* Defines @name, which allocates @bytes, and frees the block @freed if any. */
#define ALLOCATOR(name, parameters, arguments, bytes, freed)                   \
	static __attribute__((noinline)) void *slow_##name(UNWRAP parameters,  \
							   const void *from)   \
	{                                                                      \
		const struct call call =                                       \
			begin(bytes, freed, !(freed) || (bytes), from);        \
		return end(&call, call.admitted ? next.name arguments : NULL); \
	}                                                                      \
	EXPORTED void *name parameters                                         \
	{                                                                      \
		return heap_is_quiet(false) ?                                  \
			       next.name arguments :                           \
			       slow_##name(UNWRAP arguments, CALLER);          \
	}

#define RELEASER(name)                                                      \
	static __attribute__((noinline)) void slow_##name(void *block,      \
							  const void *from) \
	{                                                                   \
		const struct call call = begin(0, block, false, from);      \
		next.name(block);                                           \
		end(&call, NULL);                                           \
	}                                                                   \
	EXPORTED void name(void *block)                                     \
	{                                                                   \
		if (mark_unlikely(!block))                                  \
			return;                                             \
		if (heap_is_quiet(true))                                    \
			next.name(block);                                   \
		else                                                        \
			slow_##name(block, CALLER);                         \
	}

/* clang-format off */
ALLOCATOR(malloc, (size_t size), (size), size, NULL)
ALLOCATOR(calloc, (size_t n, size_t size), (n, size), product(n, size), NULL)
ALLOCATOR(realloc, (void *old, size_t size), (old, size), size, old)
ALLOCATOR(memalign, (size_t align, size_t size), (align, size), size, NULL)
ALLOCATOR(aligned_alloc, (size_t align, size_t size), (align, size), size, NULL)
ALLOCATOR(valloc, (size_t size), (size), size, NULL)
ALLOCATOR(pvalloc, (size_t size), (size), size, NULL)
ALLOCATOR(__libc_malloc, (size_t size), (size), size, NULL)
ALLOCATOR(__libc_calloc, (size_t n, size_t size), (n, size), product(n, size), NULL)
ALLOCATOR(__libc_realloc, (void *old, size_t size), (old, size), size, old)
ALLOCATOR(__libc_memalign, (size_t align, size_t size), (align, size), size, NULL)
RELEASER(free)
RELEASER(__libc_free)
/* clang-format on */

EXPORTED int posix_memalign(void **result, size_t align, size_t bytes)
{
	struct call call;
	int error;

	if (heap_is_quiet(false))
		return next.posix_memalign(result, align, bytes);
	call = begin(bytes, NULL, true, CALLER);
	error = call.admitted ? next.posix_memalign(result, align, bytes) :
				ENOMEM;
	end(&call, error ? NULL : *result);
	return error;
}

EXPORTED void *reallocarray(void *block, size_t count, size_t size)
{
	return realloc(block, product(count, size));
}

EXPORTED void free_sized(void *block, size_t bytes)
{
	free(block);
}

EXPORTED void free_aligned_sized(void *block, size_t align, size_t bytes)
{
	free(block);
}

/*
 * A wrapper behind ours may look libc's functions up at their first use. Make it do
 * so now, before deepbind_redirect() makes those lookups find ours.
 */
static void call_each(void)
{
	void *block = NULL;

	next.free(next.realloc(next.malloc(1), 2));
	next.free(next.calloc(1, 1));
	next.free(next.memalign(MARK_ALIGN, 1));
	next.free(next.aligned_alloc(MARK_ALIGN, MARK_ALIGN));
	next.posix_memalign(&block, MARK_ALIGN, 1);
	next.free(block);
}

void heap_redirect_libc(void)
{
	Dl_info allocator, libc;

	if (dladdr(heap_next_malloc(), &allocator) &&
	    dladdr(gnu_get_libc_version(), &libc) &&
	    allocator.dli_fbase != libc.dli_fbase)
		call_each();
	deepbind_redirect();
}
