// SPDX-License-Identifier: MIT
/* Sizes, times and choices, as people type them, in any locale. */
#include <mark/units.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/error.h"

#define BLANKS " \t\r\n"
#define PREFIXES "KMGT"

/* A number is digits / divisor, and is followed by a unit. */
struct quantity {
	uint64_t digits;
	uint64_t divisor;
	const char *unit;
	bool overflowed;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

/* With tolower() or strncasecmp(), "I" and "i" would differ in Turkish. */
static char lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* If *@text starts with @word in any case, steps past it and returns true. */
static bool skip_word(const char **text, const char *word)
{
	const char *at = *text;

	for (; *word; word++, at++)
		if (lower(*at) != lower(*word))
			return false;
	*text = at;
	return true;
}

static bool is_word(const char *text, const char *word)
{
	return skip_word(&text, word) && !*skip_blanks(text);
}

static unsigned int digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c = lower(c);
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

/* Returns NULL, or what is wrong with the number that starts @text. */
static const char *scan(const char *text, struct quantity *q)
{
	const char *at = skip_blanks(text);
	unsigned int base = 10;
	bool point = false, any = false;

	*q = (struct quantity){ .divisor = 1 };
	if (*at == '-')
		return "it is negative";
	at += *at == '+';
	if (skip_word(&at, "0x"))
		base = 16;
	for (;; at++) {
		unsigned int digit = digit_value(*at);

		if (*at == '.' && base == 10 && !point) {
			point = true;
			continue;
		}
		if (digit >= base)
			break;
		any = true;
		if (point && (q->digits | q->divisor) > UINT64_MAX / 100)
			continue; /* This digit is too fine to change the result. */
		q->overflowed |= q->digits > (UINT64_MAX - digit) / base;
		q->digits = q->digits * base + digit;
		q->divisor *= point ? 10 : 1;
	}
	q->unit = skip_blanks(at);
	if (*at == ',')
		return "a comma is ambiguous; write 1024 or 1.5";
	return any ? NULL : "it starts with no number";
}

/* Rounds up. Returns NULL, or what is wrong. */
static const char *scale(const struct quantity *q, uint64_t factor,
			 uint64_t *result)
{
	unsigned __int128 value = (unsigned __int128)q->digits * factor;

	value = (value + q->divisor - 1) / q->divisor;
	if (q->overflowed || value > UINT64_MAX)
		return "it is too large";
	*result = value;
	return NULL;
}

/* Returns the bytes in @unit, or 0. */
static uint64_t size_unit(const char *unit)
{
	static const char names[][5] = { "kilo", "mega", "giga", "tera" };
	uint64_t factor = 1;

	for (size_t i = 0; i < strlen(PREFIXES); i++) {
		if (lower(*unit) != names[i][0])
			continue;
		factor <<= 10 * (i + 1);
		if (!skip_word(&unit, names[i]))
			unit += lower(unit[1]) == 'i' ? 2 : 1;
		break;
	}
	if (!*skip_blanks(unit) || is_word(unit, "b") ||
	    is_word(unit, "byte") || is_word(unit, "bytes"))
		return factor;
	return 0;
}

static const char *to_size(const char *text, uint64_t *bytes)
{
	struct quantity q;
	const char *fault = scan(text, &q);
	uint64_t factor;

	if (fault)
		return fault;
	factor = size_unit(q.unit);
	if (!factor)
		return "the units are K, M, G and T";
	if (factor == 1 && q.digits % q.divisor)
		return "a fraction needs a unit, as in 1.5M";
	return scale(&q, factor, bytes);
}

int mark_parse_size(const char *text, size_t *bytes)
{
	const char *fault = to_size(text, bytes);

	if (fault)
		return mark_fail(EINVAL, "\"%.40s\" is no size: %s", text,
				 fault);
	return 0;
}

/* Returns the nanoseconds in @unit, or 0. */
static uint64_t time_unit(const char *unit)
{
	static const struct {
		uint64_t ns;
		const char *names[6];
	} units[] = {
		{ 1, { "ns", "nsec" } },
		{ 1000, { "us", "usec", "\u00b5s", "\u03bcs" } },
		{ 1000000, { "ms", "msec", "millisecond", "milliseconds" } },
		{ 1000000000, { "s", "sec", "secs", "second", "seconds" } },
		{ 60000000000, { "m", "min", "mins", "minute", "minutes" } },
		{ 3600000000000, { "h", "hr", "hour", "hours" } },
	};

	for (size_t i = 0; i < sizeof(units) / sizeof(units[0]); i++)
		for (const char *const *name = units[i].names; *name; name++)
			if (is_word(unit, *name))
				return units[i].ns;
	return 0;
}

static const char *to_time(const char *text, uint64_t *ns)
{
	struct quantity q;
	const char *fault = scan(text, &q);
	uint64_t factor;

	if (fault)
		return fault;
	if (!*q.unit)
		return q.digits ? "it needs a unit, as in 500ms or 2s" :
				  scale(&q, 1, ns);
	factor = time_unit(q.unit);
	return factor ? scale(&q, factor, ns) :
			"the units are ns, us, ms, s, min and h";
}

int mark_parse_time(const char *text, uint64_t *ns)
{
	const char *fault = to_time(text, ns);

	if (fault)
		return mark_fail(EINVAL, "\"%.40s\" is no time: %s", text,
				 fault);
	return 0;
}

int mark_parse_word(const char *text, const char *const words[])
{
	for (int i = 0; words[i]; i++)
		if (is_word(skip_blanks(text), words[i]))
			return i;
	mark_fail(EINVAL, "\"%.40s\" is none of: %s", text, words[0]);
	while (*++words)
		mark_fail(EINVAL, "%s, %s", mark_last_error(), *words);
	return -EINVAL;
}

struct mark_size_text mark_format_size(uint64_t bytes)
{
	struct mark_size_text out;
	unsigned int step = 0, whole, tenth;
	uint64_t tenths;

	if (bytes < 1024) {
		snprintf(out.text, sizeof(out.text), "%u B", (int)bytes);
		return out;
	}
	do {
		step++;
		tenths = (((unsigned __int128)bytes * 10 - 1) >> 10 * step) + 1;
	} while (tenths >= 10240 && step < strlen(PREFIXES));
	whole = tenths / 10 % 100000000;
	tenth = tenths % 10;
	/* With a precision of 0, a tenth of 0 prints nothing. */
	snprintf(out.text, sizeof(out.text), "%u%s%.0u %ciB", whole,
		 tenth ? "." : "", tenth, PREFIXES[step - 1]);
	return out;
}
