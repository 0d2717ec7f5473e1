/* SPDX-License-Identifier: MIT */
/* Enumerations with chosen values, positions and names. */
#ifndef MARK_REPR_ENUM_H
#define MARK_REPR_ENUM_H

#include <string.h>

#include <mark/repr/component.h>

/**
 * MARK_ENUM() - Declare an enumeration with a representation clause
 * @name: The enumeration's name, and the prefix of all that is declared.
 * @list: A macro of one parameter X, with X(LITERAL, value) for each literal.
 *	The values must increase, and be within int.
 *
 * Declares ``enum name``; the constants ``name_first``, ``name_last``,
 * ``name_count``, ``name_size`` (in bits), ``name_width`` (of the longest
 * image) and ``name_pos_LITERAL``; ``name_valid(n)``; and ``name_from(n)``,
 * ``name_pos(e)``, ``name_from_pos(pos)``, ``name_succ(e)``, ``name_pred(e)``,
 * ``name_image(e)`` and ``name_parse(text)``.
 */
#define MARK_ENUM(name, list)                                                \
	MARK_REPR_ENUM_CLAUSE(name, list);                                   \
	MARK_REPR_ENUM_TYPE(name, list);                                     \
	MARK_REPR_ENUM_SWITCHES(name, list);                                 \
	MARK_REPR_ENUM_FUNCTIONS(name);                                      \
	MARK_REPR_TRAITS(name, enum name, enum name, MARK_REPR_DISCRETE,     \
			 name##_size, name##_size, 64);                      \
	MARK_REPR_NUMBERED(name, (int)name##_first < 0,                      \
			   mark_repr_check_##name(number, site), (int)value, \
			   (enum name)number)

/* Each of these turns X(LITERAL, value) into one term of a longer whole. */
/* clang-format off */
#define MARK_REPR_ENUM_IN_INT(literal, value) \
	(mark_wide_t)(value) >= INT_MIN && (mark_wide_t)(value) <= INT_MAX &&
#define MARK_REPR_ENUM_RISES(literal, value) \
	< (mark_wide_t)(value) && (mark_wide_t)(value)
#define MARK_REPR_ENUM_FIRST(literal, value) 1 ? (int)(literal) :
#define MARK_REPR_ENUM_LAST(literal, value) * 0 + (int)(literal)
#define MARK_REPR_ENUM_LITERAL(literal, value) literal = (value),
#define MARK_REPR_ENUM_IMAGE(literal, value) #literal,
#define MARK_REPR_ENUM_VALUE(literal, value) literal,
#define MARK_REPR_ENUM_ROOM(literal, value) char literal##_[sizeof(#literal)];
#define MARK_REPR_ENUM_CASE(literal, value) case literal:
#define MARK_REPR_ENUM_POS(name, literal, value) name##_pos_##literal,
#define MARK_REPR_ENUM_CASE_POS(name, literal, value) \
	case literal: return name##_pos_##literal;

#define MARK_REPR_ENUM_CLAUSE(name, list)                                   \
	MARK_REPR_REQUIRE(list(MARK_REPR_ENUM_IN_INT) 1,                    \
			  "enumeration clause of " #name                    \
			  ": a value is outside int");                      \
	MARK_REPR_REQUIRE(INT64_MIN list(MARK_REPR_ENUM_RISES) < INT64_MAX, \
			  "enumeration clause of " #name                    \
			  ": the values must increase")

#define MARK_REPR_ENUM_TYPE(name, list)                                        \
	enum name {                                                            \
		list(MARK_REPR_ENUM_LITERAL)                                   \
		name##_first = list(MARK_REPR_ENUM_FIRST) 0,                   \
		name##_last = 0 list(MARK_REPR_ENUM_LAST),                     \
	};                                                                     \
	union mark_repr_images_##name { list(MARK_REPR_ENUM_ROOM) };           \
	__extension__ enum {                                                   \
		MARK_REPR_EACH(list, MARK_REPR_ENUM_POS, name)                 \
		name##_count,                                                  \
		name##_width = sizeof(union mark_repr_images_##name) - 1,      \
		name##_size = MARK_REPR_RANGE_BITS(name##_first, name##_last), \
	};                                                                     \
	static const enum name mark_repr_values_##name[] = {                   \
		list(MARK_REPR_ENUM_VALUE)                                     \
	};                                                                     \
	static const char *const mark_repr_names_##name[] = {                  \
		list(MARK_REPR_ENUM_IMAGE)                                     \
	}
/* clang-format on */

/* The compiler turns each switch into a table, a bit test or a search. */
#define MARK_REPR_ENUM_SWITCHES(name, list)                                 \
	MARK_REPR_INLINE bool name##_valid(mark_wide_t number)              \
	{                                                                   \
		if (number != (int)number)                                  \
			return false;                                       \
		switch ((int)number) {                                      \
			list(MARK_REPR_ENUM_CASE) return true;              \
		}                                                           \
		return false;                                               \
	}                                                                   \
	MARK_REPR_INLINE int mark_repr_pos_##name(int number)               \
	{                                                                   \
		switch (number) {                                           \
			MARK_REPR_EACH(list, MARK_REPR_ENUM_CASE_POS, name) \
		}                                                           \
		return 0;                                                   \
	}                                                                   \
	MARK_REPR_END

#define MARK_REPR_ENUM_FUNCTIONS(name)                                         \
	MARK_REPR_INLINE int mark_repr_check_##name(                           \
		mark_wide_t number, const struct mark_repr_site *site)         \
	{                                                                      \
		return mark_likely(name##_valid(number)) ?                     \
			       0 :                                             \
			       mark_repr_refuse(site, ERANGE,                  \
						"%.0Lf is no value of " #name, \
						(long double)number);          \
	}                                                                      \
	MARK_REPR_QUERY(name, from, enum name, (mark_wide_t number),           \
			mark_repr_check_##name(number, site) ?:                \
				(*out = (enum name)number, 0))                 \
	MARK_REPR_QUERY(name, from_pos, enum name, (mark_wide_t pos),          \
			mark_repr_check(pos, 0, name##_count - 1, site) ?:     \
				(*out = mark_repr_values_##name[(int)pos], 0)) \
	MARK_REPR_QUERY(name, pos, int, (enum name value),                     \
			mark_repr_check_##name((int)value, site) ?:            \
				(*out = mark_repr_pos_##name(value), 0))       \
	MARK_REPR_QUERY(name, image, const char *, (enum name value),          \
			mark_repr_check_##name((int)value, site) ?:            \
				(*out = MARK_REPR_ENUM_NAME(name, value), 0))  \
	MARK_REPR_ENUM_STEP(name, succ, 1, last)                               \
	MARK_REPR_ENUM_STEP(name, pred, -1, first)                             \
	MARK_REPR_INLINE int mark_repr_parse_##name(                           \
		const char *text, enum name *out,                              \
		const struct mark_repr_site *site)                             \
	{                                                                      \
		const int pos = mark_repr_find(mark_repr_names_##name,         \
					       name##_count, text);            \
		return pos >= 0 ? name##_try_from_pos(pos, out) :              \
				  mark_repr_refuse(site, EINVAL,               \
						   "\"%.40s\" is no " #name,   \
						   text ? text : "");          \
	}                                                                      \
	MARK_REPR_QUERY(name, parse, enum name, (const char *text),            \
			mark_repr_parse_##name(text, out, site))               \
	MARK_REPR_END

#define MARK_REPR_ENUM_NAME(name, value) \
	mark_repr_names_##name[mark_repr_pos_##name(value)]

#define MARK_REPR_ENUM_STEP(name, verb, step, end)                           \
	MARK_REPR_QUERY(                                                     \
		name, verb, enum name, (enum name value),                    \
		mark_repr_check_##name((int)value, site) ?:                  \
			value == name##_##end ?                              \
			mark_repr_refuse(site, ERANGE, "%s is the " #end,    \
					 MARK_REPR_ENUM_NAME(name, value)) : \
			name##_try_from_pos(                                 \
				mark_repr_pos_##name(value) + (step), out))

/* Not tolower(), by which "I" and "i" differ in some locales. */
static inline int mark_repr_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* The position of @text in @names, or -1. A match in case too is preferred. */
static inline int mark_repr_find(const char *const *names, int count,
				 const char *text)
{
	static const char blanks[] = " \t\r\n";
	int found = -1;

	if (!text)
		return -1;
	text += strspn(text, blanks);
	for (int pos = 0; pos < count; pos++) {
		const char *name = names[pos];
		size_t n = 0;

		while (name[n] &&
		       mark_repr_lower(name[n]) == mark_repr_lower(text[n]))
			n++;
		if (name[n] || text[n + strspn(text + n, blanks)])
			continue;
		if (found < 0 || !strncmp(name, text, n))
			found = pos;
	}
	return found;
}

#endif /* MARK_REPR_ENUM_H */
