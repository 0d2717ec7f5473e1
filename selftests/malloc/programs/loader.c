// SPDX-License-Identifier: GPL-2.0-only
/* loader plain|deep PLUGIN...: loads each while 8 threads allocate and use them. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define THREADS 8

static int (*work)(void);
static pthread_barrier_t round_ends;

static void *run(void *rounds)
{
	for (size_t round = 0; round < (size_t)rounds; round++) {
		for (size_t bytes = 1; bytes < 2000000; bytes += bytes / 8 + 1)
			free(malloc(bytes));
		pthread_barrier_wait(&round_ends);
		if (!__atomic_load_n(&work, __ATOMIC_ACQUIRE)())
			errx(1, "a plug-in failed");
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int flags = strcmp(argv[1], "deep") ? 0 : RTLD_DEEPBIND;
	pthread_t threads[THREADS];

	pthread_barrier_init(&round_ends, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, run, (void *)(argc - 2L));
	for (int i = 2; i < argc; i++) {
		void *plugin = dlopen(argv[i], RTLD_LAZY | flags);

		if (!plugin)
			errx(1, "%s", dlerror());
		__atomic_store_n(&work, dlsym(plugin, "work"),
				 __ATOMIC_RELEASE);
		pthread_barrier_wait(&round_ends);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
