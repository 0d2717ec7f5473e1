/* SPDX-License-Identifier: GPL-2.0-only */
/* The controller's run, and a scratch directory, for the tests in C. */
#ifndef SELFTESTS_MARKCTL_FIXTURE_H
#define SELFTESTS_MARKCTL_FIXTURE_H

#include <glib/gstdio.h>
#include <unistd.h>

#include "saved/saved.h"

/* Defines NAME(), which returns a copy of a file in fixtures/. */
#define FIXTURE_FILE(name, file)                                              \
	__asm__(".pushsection .rodata\n" #name "_start: .incbin "             \
		"\"selftests/markctl/fixtures/" file "\"\n" #name             \
		"_end:\n.popsection");                                        \
	extern const char name##_start[]                                      \
		__attribute__((visibility("hidden")));                        \
	extern const char name##_end[] __attribute__((visibility("hidden"))); \
	static inline GString *name(void)                                     \
	{                                                                     \
		return g_string_new_len(name##_start,                         \
					(gssize)((uintptr_t)name##_end -      \
						 (uintptr_t)name##_start));   \
	}

FIXTURE_FILE(fixture_file, "version-1.run")
FIXTURE_FILE(fixture_loops_file, "version-3.run")

/* Frees @file. */
static inline struct run *fixture_read(GString *file)
{
	struct run *run = run_new();

	g_assert_true(saved_read(run, file, NULL));
	g_string_free(file, true);
	return run;
}

static inline struct run *fixture_run(void)
{
	return fixture_read(fixture_file());
}

/* Makes a directory and enters it. */
static inline char *scratch_enter(void)
{
	char *directory = g_dir_make_tmp(NULL, NULL);

	g_assert_true(directory && !chdir(directory));
	return directory;
}

/* Returns how many files were in it. */
static inline int scratch_remove(char *directory)
{
	g_autoptr(GDir) files = g_dir_open(".", 0, NULL);
	const char *name;
	int count = 0;

	for (; (name = g_dir_read_name(files)); count++)
		g_remove(name);
	g_rmdir(directory);
	g_free(directory);
	return count;
}

#endif /* SELFTESTS_MARKCTL_FIXTURE_H */
