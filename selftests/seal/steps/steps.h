/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps of programs/script. One that fails ends it with status 99. */
#ifndef SELFTESTS_SEAL_STEPS_H
#define SELFTESTS_SEAL_STEPS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct step {
	const char *name;
	void (*take)(const char *argument);
};

/* Defines the step NAME or NAME=ARGUMENT, as a function that is never merged. */
#define STEP(name)                                                           \
	static __attribute__((noinline)) void step_##name(const char *text); \
	static const struct step entry_##name                                \
		__attribute__((used, section("steps"))) = { #name,           \
							    step_##name };   \
	static void step_##name(const char *text)

static inline void require(bool condition)
{
	if (!condition)
		_exit(99);
}

static inline size_t number(const char *text)
{
	return strtoul(text, NULL, 0);
}

/* A line on standard output, with no allocation. */
void say(const char *text);

#endif /* SELFTESTS_SEAL_STEPS_H */
