/* SPDX-License-Identifier: MIT */
/* Exceptions: defining, raising and handling them. */
#ifndef MARK_EXCEPTION_H
#define MARK_EXCEPTION_H

#include <mark/defer.h>

/* ThreadSanitizer follows libc's jumps, and no others. */
#if defined(__SANITIZE_THREAD__)
#define MARK_CONTEXT_LIBC
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define MARK_CONTEXT_LIBC
#endif
#endif

#ifdef MARK_CONTEXT_LIBC
#include <setjmp.h>
#endif

MARK_BEGIN_DECLS

/* The longest message, with its final zero. A longer one is cut. */
#define MARK_MESSAGE_MAX 204

/**
 * struct mark_exception - A kind of failure, known by its address
 * @name: The identifier that it was defined with.
 */
struct mark_exception {
	const char *name;
};

/**
 * struct mark_occurrence - One raise of an exception; may be copied and kept
 * @exception: What was raised.
 * @file: The source file of the first raise.
 * @line: Its line.
 * @message: The formatted message.
 */
struct mark_occurrence {
	const struct mark_exception *exception;
	const char *file;
	int line;
	char message[MARK_MESSAGE_MAX];
};

/**
 * MARK_DECLARE_EXCEPTION() - Declare an exception, in a header
 * @name: Its identifier.
 */
#define MARK_DECLARE_EXCEPTION(name) extern const struct mark_exception name

/**
 * MARK_DEFINE_EXCEPTION() - Define an exception; ``static`` may come first
 * @name: Its identifier.
 */
#define MARK_DEFINE_EXCEPTION(name) const struct mark_exception name = { #name }

/* A pool or a stack is full. */
MARK_DECLARE_EXCEPTION(mark_storage_error);
/* A value is outside its range. */
MARK_DECLARE_EXCEPTION(mark_constraint_error);
/* The program broke a rule of the library. */
MARK_DECLARE_EXCEPTION(mark_program_error);
/* What mark_task_join_guarded() reports for a C++ exception of another type. */
MARK_DECLARE_EXCEPTION(mark_cxx_exception);

/**
 * mark_raise_at() - Raise an exception on behalf of a caller
 * @exception: Its address.
 * @file: The caller's file: a string that outlasts the occurrence.
 * @line: The caller's line.
 * @fmt: The message, as for printf().
 * @...: The arguments of @fmt.
 */
MARK_NORETURN void mark_raise_at(const struct mark_exception *exception,
				 const char *file, int line, const char *fmt,
				 ...) MARK_PRINTF(4, 5);

/*
 * The same for a message that needs no formatting. The caller passes @state,
 * because a program finds thread-local storage faster than libmark.a can.
 */
MARK_NORETURN void mark_raise_in(const struct mark_exception *exception,
				 const char *file, int line, const char *text,
				 size_t length, struct mark_state *state);

#define MARK_FORMAT_OF(fmt, ...) fmt
#define MARK_IS_PLAIN(fmt)                                    \
	(__builtin_constant_p(!__builtin_strchr(fmt, '%')) && \
	 !__builtin_strchr(fmt, '%'))
#define MARK_RAISE_AS(name, fmt, ...)                                      \
	(MARK_IS_PLAIN(fmt) ?                                              \
		 mark_raise_in(&(name), __FILE__, __LINE__, fmt,           \
			       __builtin_strlen(fmt), mark_this_state()) : \
		 mark_raise_at(&(name), __FILE__, __LINE__, __VA_ARGS__))

/**
 * mark_reraise() - Raise an occurrence again, with its message and origin
 * @occurrence: From a catch, or a copy that any thread saved.
 */
MARK_NORETURN void mark_reraise(const struct mark_occurrence *occurrence);

/**
 * mark_raise_hook() - Where a debugger stops for every raise
 * @occurrence: What is being raised. No frame has been left yet.
 */
void mark_raise_hook(const struct mark_occurrence *occurrence);

/**
 * typedef mark_last_chance_fn - Hears of an exception that nothing handles
 * @occurrence: The exception.
 *
 * It runs at most once on a thread. If it returns or raises, the exception is
 * printed and the program aborts.
 */
typedef void mark_last_chance_fn(const struct mark_occurrence *occurrence);

/**
 * mark_set_last_chance() - Replace the last-chance handler, for all threads
 * @handler: The new one, or NULL for none.
 *
 * Return: The one before.
 */
mark_last_chance_fn *mark_set_last_chance(mark_last_chance_fn *handler);

#if MARK_EX
#define MARK_NEEDS_EX
#else
#define MARK_NEEDS_EX MARK_REFUSED("handlers need MARK_EX=1")
#endif

/**
 * mark_call_guarded() - Call a function, and catch whatever it raises
 * @fn: The function.
 * @arg: Its argument.
 * @occurrence: Receives the exception, if there is one. May be NULL.
 *
 * Unlike MARK_TRY, this asks for no ``volatile`` in the caller. A C++ exception
 * other than ``mark::error`` passes through.
 *
 * Return: true if @fn raised.
 */
MARK_NEEDS_EX bool mark_call_guarded(void (*fn)(void *arg), void *arg,
				     struct mark_occurrence *occurrence);

/* The registers that a call preserves. If @pc is 0, @saved is a jmp_buf. */
struct mark_context {
	uintptr_t pc;
#if defined(MARK_CONTEXT_LIBC)
	jmp_buf saved;
#elif defined(__x86_64__)
	uintptr_t saved[8];
#else
	uintptr_t saved[20];
#endif
};

/*
 * The record of one try. A raise writes @occurrence in place, so nested raises
 * never clash. @outer has the lowest address: once it has been written, no part of
 * the record can lie in the stack's guard.
 */
struct mark_handler {
	struct mark_state outer;
	struct mark_occurrence occurrence;
	struct mark_context context;
};

#ifdef MARK_CONTEXT_LIBC
/* A try needs mark_unwind(), which context.S brings into other static links. */
__asm__(".globl mark_unwind");
#define mark_context_save(context) \
	(_setjmp)(((context)->pc = 0, (context)->saved))
#else
__attribute__((returns_twice)) int
mark_context_save(struct mark_context *context);
#endif

/* Passes on an occurrence that no catch of a try wanted. */
MARK_NORETURN void mark_propagate(const struct mark_occurrence *occurrence);

/**
 * mark_watch_stack() - Make this thread's stack overflow raise, from now on
 *
 * A task starts so, and so does a main thread whose stack is given a limit. Any
 * other thread's first try calls this. Call it by hand to have its few system
 * calls earlier, or where there is no try.
 *
 * Return: 0, or -ENOMEM if there is no room to map a signal stack.
 */
MARK_COLD int mark_watch_stack(void);

extern MARK_TLS bool mark_stack_watched;

#define MARK_STATE_WORD(name) \
	__atomic_load_n(&mark_state.name, __ATOMIC_RELAXED)

/*
 * Most of the cost of a try is its stores, so the words that only a raise reads
 * are stored in pairs. They are loaded singly, because a wide load stalls on words
 * that were just stored one at a time.
 */
MARK_UNTRACED void mark_state_save(volatile struct mark_state *to)
{
	typedef size_t pair
		__attribute__((vector_size(16), aligned(8), may_alias));
	pair *pairs = (pair *)to;

	to->handler = MARK_STATE_WORD(handler);
	to->deferred = MARK_STATE_WORD(deferred);
	pairs[1] = __extension__(pair){ MARK_STATE_WORD(ss_used),
					MARK_STATE_WORD(alloca_used) };
	pairs[2] = __extension__(pair){ (size_t)MARK_STATE_WORD(owner),
					MARK_STATE_WORD(calls) };
}

MARK_UNTRACED void mark_handler_link(struct mark_handler *handler)
{
	if (mark_unlikely(!mark_stack_watched))
		mark_watch_stack();
	mark_state_save(&handler->outer);
	mark_barrier();
	mark_state.handler = handler;
	mark_barrier();
}

/* After a raise this changes nothing: the raise has unlinked the handler. */
MARK_UNTRACED void mark_handler_unlink(struct mark_handler *handler)
{
	mark_barrier();
	mark_state.handler = handler->outer.handler;
	mark_barrier();
}

/* clang-format off */
/* A catch finds its try by name, so an inner try must hide an outer one. */
#define MARK_TRY_OPEN							\
	__extension__({							\
	_Pragma("GCC diagnostic push")					\
	_Pragma("GCC diagnostic ignored \"-Wshadow\"")			\
	struct mark_handler mark_try_					\
		__attribute__((cleanup(mark_handler_unlink)));		\
	_Pragma("GCC diagnostic pop")					\
	if (mark_likely(!mark_context_save(&mark_try_.context))) {	\
		mark_handler_link(&mark_try_);

#define MARK_CATCH_IF(condition, e)					\
	} else if (condition) {						\
		const struct mark_occurrence *const e			\
			__attribute__((unused)) = &mark_try_.occurrence;

#if defined(__cplusplus)
#define MARK_TRY static_assert(false, "MARK_TRY is not for C++: catch mark::error"); MARK_TRY_OPEN
#elif !MARK_EX
#define MARK_TRY _Static_assert(0, "MARK_TRY needs MARK_EX=1"); MARK_TRY_OPEN
#else
/**
 * define MARK_TRY - Begin a block whose exceptions the catches after it handle
 *
 * The block and its catches may be left by return, break, continue or goto.
 * A local variable that the block changes, and that is read after a raise,
 * must be ``volatile``.
 */
#define MARK_TRY MARK_TRY_OPEN
#endif

/**
 * MARK_CATCH() - Handle one exception
 * @name: The exception.
 * @e: Names a ``const struct mark_occurrence *`` that lasts for the catch.
 *
 * By now the deferred calls of the block have run, and what it took from the
 * secondary stack and the alloca pool is released. A raise from here goes to
 * the next try out.
 */
#define MARK_CATCH(name, e) \
	MARK_CATCH_IF(mark_try_.occurrence.exception == &(name), e)

/**
 * MARK_CATCH_ALL() - Handle every exception that no earlier catch did
 * @e: As for MARK_CATCH().
 */
#define MARK_CATCH_ALL(e) MARK_CATCH_IF(1, e)

/**
 * define MARK_END - End a try; an exception that it did not catch goes on
 */
#define MARK_END							\
	} else {							\
		mark_propagate(&mark_try_.occurrence);			\
	}								\
	(void)0; })
/* clang-format on */

#if MARK_CANNOT_RAISE
#define mark_raise(...)      \
	static_assert(false, \
		      "with -fno-exceptions a raise would skip destructors")
#else
/**
 * mark_raise() - Raise an exception
 * @name: The exception.
 * @...: The message: a format and its arguments, as for printf().
 *
 * Takes no memory from any pool and makes no system call. With no try to
 * receive it, the last-chance handler runs and the program aborts. If it has C++
 * frames to leave, it is thrown as ``mark::error``, and allocates as a throw does.
 */
#define mark_raise(name, ...) \
	MARK_RAISE_AS(name, MARK_FORMAT_OF(__VA_ARGS__, 0), __VA_ARGS__)
#endif

MARK_END_DECLS

#if MARK_THROWS
#include <mark/throw.hpp>
#endif

#endif /* MARK_EXCEPTION_H */

/*
 * A static link needs a strong reference to bring in throw.c. This is outside the
 * include guard because <mark/repr.h>, which needs no library, may have included
 * this file first and left it out.
 */
#if MARK_THROWS && !defined(MARK_WITHOUT_LIBRARY)
__asm__(".globl mark_cxx_linked");
#endif
