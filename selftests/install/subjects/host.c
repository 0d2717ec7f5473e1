// SPDX-License-Identifier: GPL-2.0-only
/* host PLUGIN...: loads all, plays them on a thread, and closes them before it ends. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

static void *plugins[100];

/* Whether the loader has allocated @plugin's variables for this thread. */
static bool has_tls(void *plugin)
{
	void *block = NULL;

	dlinfo(plugin, RTLD_DI_TLS_DATA, &block);
	return block;
}

static void play(void *plugin)
{
	void (*use_local_pools)(void) = dlsym(plugin, "use_local_pools");
	bool (*use_the_rest)(void) = dlsym(plugin, "use_the_rest");

	use_local_pools();
	if (has_tls(plugin))
		errx(1, "a local pool made the loader allocate");
	if (!use_the_rest() || !has_tls(plugin))
		errx(1, "a plug-in's own runtime did not work");
}

static void *play_and_close(void *unused)
{
	for (void **plugin = plugins; *plugin; plugin++)
		play(*plugin);
	for (void **plugin = plugins; *plugin; plugin++)
		dlclose(*plugin);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; i < argc; i++) {
		plugins[i - 1] = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
		if (!plugins[i - 1])
			errx(1, "%s", dlerror());
	}
	return pthread_create(&thread, NULL, play_and_close, NULL) ||
	       pthread_join(thread, NULL);
}
