/* SPDX-License-Identifier: GPL-2.0-only */
/* The controller's run, and a scratch directory, for the tests in C. */
#ifndef SELFTESTS_MARKCTL_FIXTURE_H
#define SELFTESTS_MARKCTL_FIXTURE_H

#include <glib/gstdio.h>
#include <unistd.h>

#include "saved/saved.h"

__asm__(".pushsection .rodata\n"
	"fixture_start: .incbin \"selftests/markctl/fixtures/version-1.run\"\n"
	"fixture_end:\n"
	".popsection");
extern const char fixture_start[] __attribute__((visibility("hidden")));
extern const char fixture_end[] __attribute__((visibility("hidden")));

static inline GString *fixture_file(void)
{
	return g_string_new_len(
		fixture_start,
		(gssize)((uintptr_t)fixture_end - (uintptr_t)fixture_start));
}

static inline struct run *fixture_run(void)
{
	g_autoptr(GString) file = fixture_file();
	struct run *run = run_new();

	g_assert_true(saved_read(run, file, NULL));
	return run;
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
