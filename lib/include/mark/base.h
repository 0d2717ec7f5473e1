/* SPDX-License-Identifier: MIT */
/* What every libmark header needs: restriction levels and compiler hints. */
#ifndef MARK_BASE_H
#define MARK_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <mark/tls.h>

/* How much storage management the program may contain, from 0 to 4. */
#ifndef MARK_SM
#define MARK_SM 4
#endif

/* Whether the program may handle exceptions. With 0, a raise ends it. */
#ifndef MARK_EX
#define MARK_EX 1
#endif

#if MARK_SM < 0 || MARK_SM > 4
#error "MARK_SM must be 0, 1, 2, 3 or 4"
#endif

#if MARK_EX != 0 && MARK_EX != 1
#error "MARK_EX must be 0 or 1"
#endif

/* Whether this is C++ in which a raise is thrown as mark::error. */
#if defined(__cplusplus) && defined(__EXCEPTIONS) && MARK_EX
#define MARK_THROWS 1
#else
#define MARK_THROWS 0
#endif

/* Whether this is C++ in which a raise would skip destructors. */
#if defined(__cplusplus) && !MARK_THROWS && MARK_EX
#define MARK_CANNOT_RAISE 1
#else
#define MARK_CANNOT_RAISE 0
#endif

/* MARK_NEEDS_SMn on a declaration refuses its use below level n. */
#define MARK_REFUSED(why) __attribute__((unavailable(why)))

#if MARK_SM >= 1
#define MARK_NEEDS_SM1
#else
#define MARK_NEEDS_SM1 MARK_REFUSED("needs MARK_SM=1 or above")
#endif

#if MARK_SM >= 2
#define MARK_NEEDS_SM2
#else
#define MARK_NEEDS_SM2 MARK_REFUSED("needs MARK_SM=2 or above")
#endif

#if MARK_SM >= 3
#define MARK_NEEDS_SM3
#else
#define MARK_NEEDS_SM3 MARK_REFUSED("needs MARK_SM=3 or above")
#endif

#if MARK_SM >= 4
#define MARK_NEEDS_SM4
#else
#define MARK_NEEDS_SM4 MARK_REFUSED("needs MARK_SM=4")
#endif

#define mark_likely(x) __builtin_expect(!!(x), 1)
#define mark_unlikely(x) __builtin_expect(!!(x), 0)

#define MARK_INLINE \
	static inline __attribute__((always_inline, no_instrument_function))
#define MARK_COLD __attribute__((cold, noinline))
#define MARK_NORETURN __attribute__((noreturn))
#define MARK_PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))

#define MARK_PASTE_(a, b) a##b
#define MARK_PASTE(a, b) MARK_PASTE_(a, b)

#ifdef __cplusplus
/* As with stat(), a function may have the name of the structure it fills. */
/* clang-format off */
#define MARK_BEGIN_DECLS			\
	_Pragma("GCC diagnostic push")		\
	_Pragma("GCC diagnostic ignored \"-Wshadow\"") extern "C" {
#define MARK_END_DECLS } _Pragma("GCC diagnostic pop")
/* clang-format on */
#else
#define MARK_BEGIN_DECLS
#define MARK_END_DECLS
#endif

/* A declaration with designated initialisers, which C++17 has as an extension. */
/* clang-format off */
#ifdef __cplusplus
#define MARK_DESIGNATED(...)						    \
	_Pragma("GCC diagnostic push")					    \
	_Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
	__extension__ __VA_ARGS__ _Pragma("GCC diagnostic pop")
#else
#define MARK_DESIGNATED(...) __VA_ARGS__
#endif
/* clang-format on */

/**
 * define MARK_EXIT_REFUSED - The exit status when a setting cannot be met
 *
 * libmark ends a program with it, and markctl exits with it, when what was
 * asked for could not be set up.
 */
#define MARK_EXIT_REFUSED 125

MARK_BEGIN_DECLS

/**
 * mark_last_error() - Why this thread's last failed call failed
 *
 * Calls that create, configure or seal leave a message that names the cause
 * and, where there is one, the cure. After a refused allocation it means
 * nothing.
 *
 * Return: A string that lasts until this thread's next failure; "" before it.
 */
const char *mark_last_error(void);

MARK_END_DECLS

#endif /* MARK_BASE_H */
