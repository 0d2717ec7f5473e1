// SPDX-License-Identifier: MIT
/* The environment that puts a program, and all that it starts, in our charge. */
#include "launch/environment.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli.h"

/* Beside markctl in a build, or where the installation puts libraries. */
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

static char *preload_list(void)
{
	static const char *const names[] = { "libmark-malloc.so", RUN_LIBRARY,
					     "libmark-profile.so" };
	g_autofree char *found = find_libraries();
	g_autofree char *place = plain_name(found);
	GString *list = g_string_new(NULL);

	for (size_t at = 0; at < G_N_ELEMENTS(names); at++)
		g_string_append_printf(list, "%s%s/%s." MARK_SOVERSION,
				       at ? ":" : "", place, names[at]);
	if (g_getenv("LD_PRELOAD"))
		g_string_append_printf(list, ":%s", g_getenv("LD_PRELOAD"));
	return g_string_free(list, false);
}

/* What an outer markctl set, and this one does not, must go. */
static char **put(char **environment, const char *name, const char *value)
{
	return value ? g_environ_setenv(environment, name, value, true) :
		       g_environ_unsetenv(environment, name);
}

char **run_environment(const struct run_options *options, const char *channel)
{
	g_autofree char *rate = g_strdup_printf("%u", options->hz);
	g_autofree char *preload = preload_list();
	char **env = g_get_environ();

	env = put(env, "LD_PRELOAD", preload);
	env = put(env, RUN_ENV_CHANNEL, channel);
	env = put(env, RUN_ENV_SEAL, options->seal);
	env = put(env, RUN_ENV_THREAD, options->threads);
	env = put(env, RUN_ENV_MATCH, options->match);
	env = put(env, RUN_ENV_HOLDERS, options->holders ? "1" : NULL);
	env = put(env, RUN_ENV_HZ, options->hz ? rate : NULL);
	env = put(env, "MARK_HEAP", options->heap ?: g_getenv("MARK_HEAP"));
	env = put(env, "MARK_LATE", options->late);
	/* libmark-run starts the profile, and we read it from sysfs. */
	env = put(env, "MARK_PROFILE_HZ", "0");
	return put(env, "MARK_PROFILE", "");
}
