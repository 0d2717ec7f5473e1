/* SPDX-License-Identifier: MIT */
/* The preprocessor tools from which the declaring macros are built. */
#ifndef MARK_REPR_DECLARE_H
#define MARK_REPR_DECLARE_H

#include <mark/base.h>

#ifdef __cplusplus
#include <type_traits>

#define MARK_REPR_FOLD(x) (x)
#define MARK_REPR_REQUIRE(condition, why) static_assert(condition, why)
#define MARK_REPR_CHOOSE_TYPE(condition, yes, no) \
	std::conditional_t<(condition), yes, no>
#else
/* This form makes an integer constant of any expression that can be folded. */
#define MARK_REPR_FOLD(x) (__builtin_constant_p(x) ? (x) : 0)
#define MARK_REPR_REQUIRE(condition, why) \
	__extension__ _Static_assert(MARK_REPR_FOLD(condition), why)
#define MARK_REPR_CHOOSE_TYPE(condition, yes, no)                           \
	__typeof__(__builtin_choose_expr(MARK_REPR_FOLD(condition), (yes)0, \
					 (no)0))
#endif

/*
 * A declaration makes more functions than any one program calls. They are small
 * only once constants are folded, so an unoptimised build must not inline them.
 */
#ifdef __OPTIMIZE__
#define MARK_REPR_INLINE __attribute__((unused)) MARK_INLINE
#else
#define MARK_REPR_INLINE __attribute__((unused)) static inline
#endif

/* Ends a declaring macro, and takes the semicolon that follows it. */
#define MARK_REPR_END MARK_REPR_REQUIRE(1, "")

/* The items of a list in parentheses. */
#define MARK_REPR_UNWRAP(...) __VA_ARGS__

/*
 * MARK_REPR_EACH(LIST, macro, context...) is macro(context..., entry...) for
 * each X(entry...) of LIST. With (macro, context...) in place of X, the list
 * becomes (macro, context...)(entry...) over and over. HEAD and TAIL take turns
 * to join each pair into one call, and the HEAD that is left over is pasted
 * into a name that expands to nothing.
 */
#define MARK_REPR_EACH(list, ...) MARK_REPR_WALK(list((__VA_ARGS__)))
#define MARK_REPR_WALK(pairs) MARK_REPR_STOP(MARK_REPR_HEAD pairs)
#define MARK_REPR_STOP(...) MARK_REPR_STOP_(__VA_ARGS__)
#define MARK_REPR_STOP_(...) __VA_ARGS__##_DONE
/* clang-format off */
#define MARK_REPR_OPEN (
#define MARK_REPR_HEAD(macro, ...) macro MARK_REPR_OPEN __VA_ARGS__, MARK_REPR_TAIL
#define MARK_REPR_TAIL(...) __VA_ARGS__) MARK_REPR_HEAD
/* clang-format on */
#define MARK_REPR_HEAD_DONE

#endif /* MARK_REPR_DECLARE_H */
