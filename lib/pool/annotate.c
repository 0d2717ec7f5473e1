// SPDX-License-Identifier: MIT
/*
 * Speaks to AddressSanitizer through weak symbols and to Valgrind through its
 * marker instructions, so that libmark needs neither to build or to run.
 */
#include "pool/annotate.h"

void asan_forbid(const void *start,
		 size_t bytes) __asm__("__asan_poison_memory_region")
	__attribute__((weak));
void asan_allow(const void *start,
		size_t bytes) __asm__("__asan_unpoison_memory_region")
	__attribute__((weak));

/* Valgrind's request numbers are part of its stable interface. */
enum request {
	IS_RUNNING = 0x1001,
	LIKE_MALLOC = 0x1301,
	POOL_CREATE = 0x1303,
	POOL_DESTROY = 0x1304,
	POOL_ALLOC = 0x1305,
	POOL_FREE = 0x1306,
	MUTE_ERRORS = 0x1801,
	MEMCHECK_FORBID = 0x4d430000,
	MEMCHECK_DEFINE = 0x4d430002,
};

#define MAY_HOLD_POOLS 2

/* On a real CPU the rotations add up to nothing, and the answer is 0. */
static uintptr_t ask(const uintptr_t words[6])
{
	uintptr_t answer = 0;

#if defined(__x86_64__)
	__asm__ volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi\n"
			 "rol $51, %%rdi; xchg %%rbx, %%rbx"
			 : "+d"(answer)
			 : "a"(words)
			 : "cc", "memory");
#elif defined(__aarch64__)
	__asm__ volatile("mov x3, %0; mov x4, %1\n"
			 "ror x12, x12, #3; ror x12, x12, #13\n"
			 "ror x12, x12, #51; ror x12, x12, #61\n"
			 "orr x10, x10, x10; mov %0, x3"
			 : "+r"(answer)
			 : "r"(words)
			 : "x3", "x4", "memory");
#endif
	return answer;
}

#define valgrind(...) ask((const uintptr_t[6]){ __VA_ARGS__ })

bool mark_annotating(void)
{
	/* Only Memcheck answers the second: profilers see the real paths. */
	return asan_forbid ||
	       (valgrind(IS_RUNNING) && valgrind(MEMCHECK_DEFINE));
}

void mark_annotate_grow(void *start, size_t bytes)
{
	if (asan_forbid)
		asan_forbid(start, bytes);
	valgrind(MEMCHECK_FORBID, (uintptr_t)start, bytes);
}

void mark_annotate_create(const void *pool, void *start, size_t bytes,
			  bool its_own)
{
	static char byte, *anchor;

	/* Memcheck looks for leaks only while some block of malloc's is live. */
	if (!__atomic_exchange_n(&anchor, &byte, __ATOMIC_RELAXED))
		valgrind(LIKE_MALLOC, (uintptr_t)&byte, 1, 0, true);
	valgrind(POOL_CREATE, (uintptr_t)pool, 0, false,
		 its_own ? MAY_HOLD_POOLS : 0);
	mark_annotate_grow(start, bytes);
}

void mark_annotate_destroy(const void *pool, void *start, size_t bytes)
{
	if (asan_allow)
		asan_allow(start, bytes);
	valgrind(POOL_DESTROY, (uintptr_t)pool);
	valgrind(MEMCHECK_DEFINE, (uintptr_t)start, bytes);
}

void mark_annotate_alloc(const void *pool, void *block, size_t bytes)
{
	if (asan_allow)
		asan_allow(block, bytes);
	valgrind(POOL_ALLOC, (uintptr_t)pool, (uintptr_t)block, bytes);
}

void mark_annotate_free(const void *pool, void *block, size_t bytes)
{
	if (asan_forbid)
		asan_forbid(block, bytes);
	valgrind(POOL_FREE, (uintptr_t)pool, (uintptr_t)block);
}

void mark_annotate_enter(void)
{
	valgrind(MUTE_ERRORS, 1);
}

void mark_annotate_leave(void)
{
	valgrind(MUTE_ERRORS, -1);
}
