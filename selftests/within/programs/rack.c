// SPDX-License-Identifier: GPL-2.0-only
/*
 * rack ROUNDS [PLUGIN WHAT]...: each round loads the plug-ins, runs each three
 * times from one place, and unloads them. Even rounds do that in a child.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void callback(const char *what, int cycle);

static char **plugins;
static void *handles[8];

static void *play(void *unused)
{
	for (int cycle = 0; cycle < 3; cycle++) {
		for (int at = 0; plugins[2 * at]; at++) {
			callback *(*connect)(void) =
				dlsym(handles[at], "connect");

			connect()(plugins[2 * at + 1], cycle);
		}
		usleep(1000);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	plugins = argv + 2;
	for (int round = 1; round <= atoi(argv[1]); round++) {
		pthread_t thread;

		for (int at = 0; plugins[2 * at]; at++) {
			handles[at] = dlopen(plugins[2 * at], RTLD_NOW);
			if (!handles[at])
				errx(1, "%s", dlerror());
		}
		if (round % 2) {
			pthread_create(&thread, NULL, play, NULL);
			pthread_join(thread, NULL);
		} else if (!fork()) {
			play(NULL);
			return 0;
		}
		wait(NULL);
		for (int at = 0; plugins[2 * at]; at++)
			dlclose(handles[at]);
	}
	return 0;
}
