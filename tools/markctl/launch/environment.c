// SPDX-License-Identifier: MIT
/* The environment that puts a program, and all that it starts, in our charge. */
#include "launch/environment.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli.h"

/* Our libraries are beside markctl in a build tree, or else where installed. */
static char *find_libraries(void)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *home = g_path_get_dirname(self ?: ".");
	const char *const places[] = { ".", MARK_LIBDIR_FROM_BINDIR };

	for (size_t at = 0; at < G_N_ELEMENTS(places); at++) {
		g_autofree char *place =
			g_canonicalize_filename(places[at], home);
		g_autofree char *path = g_build_filename(
			place, RUN_LIBRARY "." MARK_SOVERSION, NULL);

		if (!access(path, R_OK))
			return g_steal_pointer(&place);
	}
	quit("%s is neither in %s nor in %s from there", RUN_LIBRARY, home,
	     MARK_LIBDIR_FROM_BINDIR);
}

/* LD_PRELOAD splits at spaces and colons, but a descriptor's name has none. */
static char *plain_name(const char *directory)
{
	if (!strpbrk(directory, " :"))
		return g_strdup(directory);
	return g_strdup_printf("/proc/%d/fd/%d", getpid(),
			       open(directory, O_PATH | O_CLOEXEC));
}

/* libmark-run comes before the allocator, which with --pin is libmark-malloc. */
char *environment_preload(bool pin)
{
	g_autofree char *found = find_libraries();
	g_autofree char *place = plain_name(found);
	GString *list = g_string_new(NULL);

	g_string_printf(list, "%s/" RUN_LIBRARY "." MARK_SOVERSION, place);
	if (pin)
		g_string_append_printf(
			list, ":%s/libmark-malloc.so." MARK_SOVERSION, place);
	if (g_getenv("LD_PRELOAD"))
		g_string_append_printf(list, ":%s", g_getenv("LD_PRELOAD"));
	return g_string_free(list, false);
}

static char **put(char **environment, const char *name, const char *value)
{
	return g_environ_setenv(environment, name, value, true);
}

/* Adds @item to the list in @name, whose items have @separator between them. */
static char **add(char **environment, const char *name, const char *item,
		  const char *separator)
{
	const char *list = g_environ_getenv(environment, name);
	g_autofree char *longer =
		g_strjoin(separator, item, list && *list ? list : NULL, NULL);

	return put(environment, name, longer);
}

/* Python and GLib have allocators of their own, but can be told to use malloc(). */
static char **switch_to_malloc(char **environment)
{
	const char *python = g_environ_getenv(environment, "PYTHONMALLOC");

	if (!python || !g_str_has_prefix(python, "malloc"))
		environment = put(environment, "PYTHONMALLOC", "malloc");
	return add(environment, "G_SLICE", "always-malloc", ",");
}

char **environment_new(const struct run_options *options, const char *preload,
		       const char *board)
{
	const struct run_plan *plan = &options->plan;
	char **env = g_get_environ();

	env = put(env, "LD_PRELOAD", preload);
	env = put(env, RUN_ENV_BOARD, board);
	/* We pass every call on, so AddressSanitizer need not come first. */
	env = add(env, "ASAN_OPTIONS", "verify_asan_link_order=0", ":");
	/* Under LD_AUDIT, our thread-local data must fit in the loader's spare room. */
	env = add(env, "GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=1536",
		  ":");
	if (plan->forbidden & 1U << RUN_ALLOC)
		env = switch_to_malloc(env);
	if (options->no_pin)
		env = add(env, "MARK_NO_PIN", options->no_pin, "\n");
	/* The plan gives the size, and only to programs that --match picks. */
	if (plan->pin)
		env = g_environ_unsetenv(env, "MARK_HEAP");
	/* libmark-run starts the profile, and we read it from sysfs. */
	env = put(env, "MARK_PROFILE_HZ", "0");
	return put(env, "MARK_PROFILE", "");
}
