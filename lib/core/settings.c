// SPDX-License-Identifier: MIT
/* Settings: MARK_CONFIG, else the environment. */
#include "core/settings.h"

#include <mark/units.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"

#pragma weak mark_config

#define MAX_OVERRIDES 2

static struct {
	const char *variable;
	const char *text;
} overrides[MAX_OVERRIDES];

const struct mark_config *mark_configured(void)
{
	static const struct mark_config unset;

	return &mark_config ? &mark_config : &unset;
}

/* A variable that is empty counts as unset. */
static const char *variable_text(const char *variable)
{
	const char *text = secure_getenv(variable);

	for (int at = 0; at < MAX_OVERRIDES && overrides[at].variable; at++)
		if (!strcmp(overrides[at].variable, variable))
			text = overrides[at].text;
	return text && *text ? text : NULL;
}

void mark_setting_override(const char *variable, const char *text)
{
	int at = !!overrides[0].variable;

	mark_assert(!overrides[at].variable);
	overrides[at].text = text;
	overrides[at].variable = variable;
}

static MARK_NORETURN void reject(const char *variable)
{
	mark_quit("%s: %s", variable, mark_last_error());
}

/* The index of the word in @variable, or -1 if it is unset. */
static int variable_word(const char *variable, const char *const words[])
{
	const char *text = variable_text(variable);
	int index;

	if (!text)
		return -1;
	index = mark_parse_word(text, words);
	if (index < 0)
		reject(variable);
	return index;
}

size_t mark_setting_size(size_t configured, const char *variable)
{
	const char *text = configured ? NULL : variable_text(variable);

	if (text && mark_parse_size(text, &configured))
		reject(variable);
	return configured;
}

enum mark_late mark_setting_late(void)
{
	static const char *const words[] = { "fail", "report", "abort", "reuse",
					     NULL };

	if (mark_configured()->late)
		return mark_configured()->late;
	return MARK_LATE_FAIL + variable_word("MARK_LATE", words);
}

const char *mark_setting_no_pin(void)
{
	return mark_configured()->no_pin ?: variable_text("MARK_NO_PIN");
}

enum mark_backend mark_setting_backend(void)
{
	static const char *const words[] = { "auto", "kernel", "user", NULL };
	int index = variable_word("MARK_BACKEND", words);

	return index < 0 ? MARK_BACKEND_AUTO : index;
}
