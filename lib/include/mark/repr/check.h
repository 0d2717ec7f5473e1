/* SPDX-License-Identifier: MIT */
/* Range checks, and the two ways to fail one: a status or an exception. */
#ifndef MARK_REPR_CHECK_H
#define MARK_REPR_CHECK_H

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define MARK_WITHOUT_LIBRARY
#include <mark/exception.h>
#undef MARK_WITHOUT_LIBRARY
#include <mark/repr/declare.h>

/**
 * typedef mark_wide_t - An integer that holds any signed or unsigned argument
 *
 * A parameter of a narrower type would have the compiler cut the value before
 * it could be checked.
 */
__extension__ typedef __int128 mark_wide_t;

/* The function that raises, and the line that declared it. */
struct mark_repr_site {
	const char *function;
	const char *file;
	int line;
};

/*
 * The references are weak, so that libmark need not be linked. A program that has
 * a handler has linked both symbols anyway.
 */
static __typeof__(mark_raise_at) mark_repr_raise_at
	__attribute__((weakref("mark_raise_at")));
static struct mark_exception mark_repr_constraint_error
	__attribute__((weakref("mark_constraint_error")));

static inline MARK_NORETURN __attribute__((cold, format(printf, 2, 3))) void
mark_repr_raise(const struct mark_repr_site *site, const char *format, ...)
{
	char why[128];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
#if MARK_THROWS
	if (!mark::attach_runtime) {
		static const struct mark_exception own = {
			"mark_constraint_error"
		};
		const struct mark_exception *linked =
			&mark_repr_constraint_error;
		struct mark_occurrence raised = { linked ? linked : &own,
						  site->file, site->line, "" };

		snprintf(raised.message, sizeof(raised.message), "%.64s: %s",
			 site->function, why);
		throw mark::error(raised);
	}
#endif
	if (mark_repr_raise_at)
		mark_repr_raise_at(&mark_repr_constraint_error, site->file,
				   site->line, "%s: %s", site->function, why);
	fprintf(stderr, "%s:%d: mark_constraint_error: %s: %s\n", site->file,
		site->line, site->function, why);
	abort();
}

/* Raises on behalf of @site. If @site is NULL, the value is -@error instead. */
#define mark_repr_refuse(site, error, ...) \
	((site) ? mark_repr_raise(site, __VA_ARGS__) : (void)0, -(error))

MARK_REPR_INLINE int mark_repr_check(mark_wide_t value, mark_wide_t first,
				     mark_wide_t last,
				     const struct mark_repr_site *site)
{
	if (mark_likely(value >= first && value <= last))
		return 0;
	return mark_repr_refuse(site, ERANGE, "%.0Lf is not in %.0Lf .. %.0Lf",
				(long double)value, (long double)first,
				(long double)last);
}

#define MARK_REPR_RAISING                                               \
	static const struct mark_repr_site here = { __func__, __FILE__, \
						    __LINE__ };         \
	const struct mark_repr_site *const site = &here
#define MARK_REPR_TRYING const struct mark_repr_site *const site = NULL

/*
 * Defines both forms of an operation, name_verb() and name_try_verb(), from the
 * one expression @status. That may use `site`, which is NULL in the second form,
 * and leaves its result in `*out`.
 */
#define MARK_REPR_QUERY(name, verb, result, parameters, status)             \
	MARK_REPR_INLINE int name##_try_##verb(MARK_REPR_UNWRAP parameters, \
					       result *out)                 \
	{                                                                   \
		MARK_REPR_TRYING;                                           \
		return __extension__(status);                               \
	}                                                                   \
	MARK_REPR_INLINE result name##_##verb parameters                    \
	{                                                                   \
		MARK_REPR_RAISING;                                          \
		__extension__ result out[1] = {};                           \
		(void)__extension__(status);                                \
		return *out;                                                \
	}

/* The same, for an operation with no result. */
#define MARK_REPR_UPDATE(name, verb, parameters, status)  \
	MARK_REPR_INLINE int name##_try_##verb parameters \
	{                                                 \
		MARK_REPR_TRYING;                         \
		return __extension__(status);             \
	}                                                 \
	MARK_REPR_INLINE void name##_##verb parameters    \
	{                                                 \
		MARK_REPR_RAISING;                        \
		(void)__extension__(status);              \
	}

#endif /* MARK_REPR_CHECK_H */
