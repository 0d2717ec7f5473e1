/* SPDX-License-Identifier: MIT */
/*
 * Marks code as real-time, for `markctl run` to check.
 *
 * This header stands alone, and there is no library to link. Its symbols are
 * weak, so where nothing checks the program a scope costs two tests.
 */
#ifndef MARK_RT_H
#define MARK_RT_H

#include <errno.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MARK_RT_WEAK_ __attribute__((__weak__, __visibility__("default")))
#define MARK_RT_INLINE_ \
	static __inline__ __attribute__((__always_inline__, __unused__))

/* The checker defines these, and libmark the last three. Use the macros below. */
MARK_RT_WEAK_ void mark_rt_enter(void (*site)(void *arg));
MARK_RT_WEAK_ void mark_rt_leave(void);
MARK_RT_WEAK_ long mark_rt_findings(void);
MARK_RT_WEAK_ void mark_rt_allow(int step);
MARK_RT_WEAK_ void mark_rt_entered(void);
MARK_RT_WEAK_ void mark_rt_left(void);

/*
 * In code that is not position-independent, the linker would settle for good that
 * a weak function is missing. An entry in the GOT leaves that to the loader.
 */
#if !defined(__PIC__) && defined(__x86_64__)
#define MARK_RT_FIND_(pointer, name)                                      \
	__asm__(".weak " #name "\n\t{movq " #name "@GOTPCREL(%%rip), %0|" \
		"mov %0, QWORD PTR " #name "@GOTPCREL[rip]}"              \
		: "=r"(pointer))
#elif !defined(__PIC__) && defined(__aarch64__)
#define MARK_RT_FIND_(pointer, name)                      \
	__asm__(".weak " #name "\n\tadrp %0, :got:" #name \
		"\n\tldr %0, [%0, #:got_lo12:" #name "]"  \
		: "=r"(pointer))
#else
#define MARK_RT_FIND_(pointer, name) ((pointer) = name)
#endif

/* Tests two function pointers for NULL with one branch. */
#define MARK_RT_NEITHER_(a, b) \
	__builtin_expect(!((__UINTPTR_TYPE__)(a) | (__UINTPTR_TYPE__)(b)), 1)

MARK_RT_INLINE_ char mark_rt_begin_(void (*site)(void *arg))
{
	void (*enter)(void (*site)(void *arg));
	void (*entered)(void);

	MARK_RT_FIND_(enter, mark_rt_enter);
	MARK_RT_FIND_(entered, mark_rt_entered);
	if (MARK_RT_NEITHER_(enter, entered))
		return 0;
	if (enter)
		enter(site);
	if (entered)
		entered();
	return 0;
}

MARK_RT_INLINE_ void mark_rt_end_(const char *unused)
{
	void (*leave)(void);
	void (*left)(void);

	(void)unused;
	MARK_RT_FIND_(leave, mark_rt_leave);
	MARK_RT_FIND_(left, mark_rt_left);
	if (MARK_RT_NEITHER_(leave, left))
		return;
	if (leave)
		leave();
	else
		left();
	/* A tail call would take the scope's own frame off the stack. */
	__asm__ __volatile__("");
}

MARK_RT_INLINE_ char mark_rt_allow_(int step)
{
	void (*allow)(int step);

	MARK_RT_FIND_(allow, mark_rt_allow);
	if (allow)
		allow(step);
	return 0;
}

MARK_RT_INLINE_ void mark_rt_forbid_(const char *unused)
{
	(void)unused;
	mark_rt_allow_(-1);
}

#define MARK_RT_JOIN_(a, b) a##b
#define MARK_RT_BLOCK_(number, begin, end)               \
	const char MARK_RT_JOIN_(mark_rt_block_, number) \
		__attribute__((__cleanup__(end), __unused__)) = begin

/**
 * define MARK_RT_SCOPE - Check this thread strictly, to the end of the block
 *
 * Under ``markctl run``, each heap call, page fault, wait, lock and system call
 * in the block is a finding. Scopes nest. A return, a ``goto``, a C++
 * exception, a raise and ``longjmp()`` each end one.
 *
 * After ``mark_seal(MARK_SEAL_REALTIME)`` the block may not allocate, with or
 * without markctl. Without it, ``longjmp()`` does not end the block.
 */
#define MARK_RT_SCOPE \
	MARK_RT_BLOCK_(__COUNTER__, mark_rt_begin_(0), mark_rt_end_)

/**
 * define MARK_ALLOW_SCOPE - Nothing is a finding, to the end of the block
 *
 * It holds inside any scope, for scopes inside it, and after any seal. markctl
 * lists what the block does as allowed. After mark_seal() it lets the thread
 * allocate, with or without markctl, though a frozen pool still cannot grow. It
 * ends as %MARK_RT_SCOPE does, but without markctl ``longjmp()`` does not end it.
 */
#define MARK_ALLOW_SCOPE \
	MARK_RT_BLOCK_(__COUNTER__, mark_rt_allow_(1), mark_rt_forbid_)

MARK_RT_INLINE_ void mark_rt_call_(void (*function)(void *arg), void *arg)
{
	MARK_RT_BLOCK_(0, mark_rt_begin_(function), mark_rt_end_);

	function(arg);
}

/**
 * mark_rt_check() - Call a function in a scope, and count its findings
 * @function: What to call. It is called whether or not anything is checking.
 * @arg: Its argument.
 *
 * The findings fail the run as well, and markctl's summary has their lines.
 *
 * Return: The number of findings, or -ENOTSUP if nothing is checking: markctl
 * did not start the program, its ``--seal`` has yet to come, or the caller is in
 * a %MARK_ALLOW_SCOPE.
 */
MARK_RT_INLINE_ long mark_rt_check(void (*function)(void *arg), void *arg)
{
	long (*findings)(void);
	long before, after;

	MARK_RT_FIND_(findings, mark_rt_findings);
	before = findings ? findings() : -ENOTSUP;
	mark_rt_call_(function, arg);
	after = before < 0 ? before : findings();
	return after < 0 ? after : after - before;
}

#ifdef __cplusplus
}
#endif

#endif /* MARK_RT_H */
